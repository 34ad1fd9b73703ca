// The live view of what a running test prints. The route names the test, or a slot to follow from test to test.

/** What was last shown. It stays when its test ends, since somebody may be reading it. */
let lastOutput = { key: "", text: "" };

/**
 * The box starts at its end, and stays there as the text grows, unless the reader scrolls up.
 * @param {string} text
 */
const outputBox = (text) =>
  html("div", { class: "output", tabindex: 0, role: "log", "aria-label": "Output", "data-key": "output" },
    html("pre", {}, text.replace(COLOR_CODES, "")));

/** @param {Place} place */
async function drawOutput({ source, route, campaign }) {
  const { test, slot } = route;
  const heading = html("h1", {}, test ? testName(test) : `Output of ${slot ?? "a running test"}`);
  const results = test && html("a", { href: hrefTo("test", { test }) }, "See its attempts and their output");
  if (!source.isLive) return [heading, emptyState("Only the live page has the output of a running test. ", results)];
  const [{ slots }, status] = await Promise.all([
    askDaemon("tail", { campaign: campaign.key, target: test ?? slot }),
    askDaemon("status", { campaign: campaign.key }),
  ]);
  // The daemon also answers for tests whose ids only contain the one that it was given.
  const tail = slots.find(({ nodeid }) => !test || nodeid === test);
  const key = JSON.stringify([campaign.key, test, slot]);
  if (typeof tail?.text === "string" || key !== lastOutput.key) lastOutput = { key, text: tail?.text ?? "" };
  const box = lastOutput.text && outputBox(lastOutput.text);
  if (!tail) {
    const words = test ? "This test is not running now. " : "No test is running here now.";
    return [heading, html("p", {}, words, results), box];
  }
  const active = status.active.find((active) => active.slot === tail.slot);
  return [
    heading,
    factList([
      ["Test", !test && (tail.nodeid ? testLink(tail.nodeid) : tail.file)],
      ["Running in", html("a", { href: hrefTo("output", { slot: tail.slot }) }, tail.slot)],
      ["Time", active && [testClock(active), slownessBadges(active)]],
      ["CPU", typeof active?.cpu_percent === "number" && `${active.cpu_percent}%`],
    ]),
    tail.text === null && html("p", { class: "warn" }, "Its worker does not answer."),
    box || (tail.text !== null && emptyState("It has printed nothing yet.")),
  ];
}

registerView({ name: "output", title: "Output", parent: "overview", draw: drawOutput });
