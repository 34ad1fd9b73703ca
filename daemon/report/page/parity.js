// The view of `compare --parity`: where two campaigns differ, test by test.

const MOST_COMMON_MESSAGES = 20;

/**
 * The messages that several tests share, as a reason to skip does. Each leads to its tests.
 * @param {string} kind
 * @param {TestPair[]} pairs
 */
function commonMessages(kind, pairs) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { a, b } of pairs) {
    const lines = new Set([a, b].map((side) => side?.message?.split("\n", 1)[0]));
    for (const line of lines) if (line) counts.set(line, (counts.get(line) ?? 0) + 1);
  }
  const common = Array.from(counts).filter(([, count]) => count > 1).sort((a, b) => b[1] - a[1]);
  const table = () => dataTable(["#Tests", "Message"], common.slice(0, MOST_COMMON_MESSAGES).map(([words, count]) =>
    [formatCount(count), html("a", { href: hrefWith({ kind, words }), class: "clamp" }, html("code", {}, words))]));
  return common.length > 0 && fold("The most common messages", table);
}

/** @param {Place} place */
async function drawParity({ source, route }) {
  const parity = await source.ask({ ask: "parity" });
  /** @type {Group<TestPair>[]} */
  const groups = parity.kinds.map(({ key, title, tests }) => ({ key, title, rows: tests }));
  const opening = [
    html("h1", {}, "Parity"),
    html("p", {}, "A is ", html("strong", {}, parity.a), ", and B is ", html("strong", {}, parity.b), ". ",
      `Both have a result for ${countOf(parity.compared, "test")}.`),
    parity.incomplete.map((reason) => html("p", { class: "warn" }, reason)),
  ];
  if (!groups.some(({ rows }) => rows.length)) return [opening, emptyState("No test differs, and none fails.")];
  const { shown, ending } = pageOfGroups(groups, route, textOfPair);
  return [
    opening,
    groupCounts(groups, route),
    filterBar(searchBox("Search ids, outcomes and messages")),
    shown.map((part) => html("section", { "data-key": part.group.key },
      groupHeading("h2", part),
      commonMessages(part.group.key, part.found),
      pairList(part.rows, ["A", "B"], testName))),
    ending,
  ];
}

registerView({ name: "parity", title: "Parity", isGlobal: true, draw: drawParity });
