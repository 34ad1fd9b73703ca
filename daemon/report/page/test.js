// One test: its attempts, with their tracebacks and output, its history, its notes, and how to run it again.

/** The sequences with which a program colors its output on a terminal. */
const COLOR_CODES = new RegExp(`${String.fromCharCode(27)}\\[[0-9;]*[mK]`, "g");

/**
 * A traceback or output. The lines in which pytest states the error stand out.
 * @param {string} text
 * @param {string} what
 */
function logText(text, what) {
  const parts = text.replace(COLOR_CODES, "").trimEnd().split(/((?:^E(?: .*)?$\n?)+)/m);
  return text !== "" && copyable(parts.map((part, at) => (at % 2 ? html("span", { class: "bad" }, part) : part)), what);
}

/**
 * The attempt that the reader came for: the last that failed, or else the last.
 * @param {Test} test
 */
const decidingAttempt = ({ attempts }) =>
  attempts.filter(({ outcome }) => FAILING_OUTCOMES.includes(outcome)).at(-1) ?? attempts.at(-1);

/**
 * @param {Attempt} attempt
 * @param {number} number
 * @param {Test} test
 */
function drawAttempt(attempt, number, test) {
  const { outcome, cause, slot, host, started, duration, message, traceback, output } = attempt;
  const circumstances = separated([
    cause,
    ["void", "interrupted"].includes(outcome) && "does not count",
    `run ${attempt.run}`,
    [slot, host].filter(Boolean).join(" on "),
    started && formatTime(started),
    duration !== null && formatDuration(duration),
  ]);
  const summary = [html("strong", {}, `Attempt ${number}`), " ", outcomeLabel(outcome), " ",
    html("span", { class: "faint" }, circumstances)];
  const details = fold(summary, () => [
    attempt.gpu_fault && [html("h3", {}, "GPU fault"), html("pre", { class: "bad" }, attempt.gpu_fault)],
    message && message !== test.message && !traceback.includes(firstLineOf(message)) && html("pre", {}, message),
    traceback && [
      html("h3", {}, outcome === "timedout" || cause?.startsWith("SIG") ? "Stacks" : "Traceback"),
      logText(traceback, "the traceback"),
    ],
    output && [html("h3", {}, "Output"), logText(output, "the output")],
    !output && html("p", { class: "faint" }, "No output was kept."),
  ], attempt === decidingAttempt(test));
  details.dataset.key = String(number);
  return details;
}

/** @param {Test} test */
function drawAttempts(test) {
  const attempts = test.attempts.map((attempt, at) => drawAttempt(attempt, at + 1, test));
  if (attempts.length) return [html("h2", {}, "Attempts"), attempts];
  return test.outcome === "pending" && emptyState("It has no result yet.");
}

/**
 * A campaign is a link if this page has it.
 * @param {Test} test
 * @param {Place} place
 */
function drawHistory({ nodeid, history }, { campaigns, campaign: shown }) {
  const rows = history.map(({ campaign, name, outcome, flaky, time }) => {
    const label = `${campaign}${name ? ` ${name}` : ""}`;
    const isLinked = campaign !== shown.id && campaigns.some(({ key }) => key === String(campaign));
    return [
      isLinked ? html("a", { href: hrefTo("test", { campaign, test: nodeid }) }, label) : label,
      time && html("span", { class: "outcome" }, formatTime(time).slice(0, 10)),
      [outcomeLabel(outcome), flaky && [" ", badge("flaky", "warn")]],
    ];
  });
  return rows.length > 0 && [html("h2", {}, "History"), dataTable(["Campaign", "Date", "Outcome"], rows)];
}

/** @param {Test} test */
const drawCorrections = ({ corrections }) => corrections.map(({ was, outcome, time, reason }) =>
  html("div", { class: "note" },
    html("div", { class: "faint" },
      separated([`Corrected from ${outcomeInWords(was)} to ${outcomeInWords(outcome)}`, formatTime(time)])),
    html("p", {}, reason)));

/** @param {Place} place */
async function drawTest(place) {
  const test = await place.source.ask({ ask: "test", campaign: place.campaign.key, test: place.route.test ?? "" });
  return [
    html("h1", {}, testName(test.nodeid)),
    html("div", { class: "badges" }, html("strong", {}, outcomeLabel(test.outcome)), testBadges(test)),
    test.provisional && html("p", {}, "It has failed, but a retry or a GPU check must still confirm that."),
    place.source.isLive && test.outcome === "pending" &&
      html("p", {}, html("a", { href: hrefTo("output", { test: test.nodeid }) }, "Follow its output while it runs")),
    test.message && html("pre", { class: "verdict", tabindex: 0 }, test.message),
    factList([
      ["Cluster", test.signature && clusterLink(test.signature)],
      ["File", html("a", { href: hrefTo("tests", { file: test.file }) }, html("code", {}, test.file))],
      ["Duration", test.duration !== null && formatDuration(test.duration)],
    ]),
    drawCorrections(test),
    test.left_out && html("p", { class: "card" }, withCommands(test.left_out)),
    withSide(
      [test.repro && [html("h2", {}, "To reproduce"), copyable(test.repro, "the repro command")], drawAttempts(test)],
      [drawNotes(test.notes, test), drawHistory(test, place)]),
  ];
}

registerView({ name: "test", title: "Test", parent: "tests", draw: drawTest });
