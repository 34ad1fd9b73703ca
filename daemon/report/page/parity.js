// The view of `compare --parity`: where two campaigns differ, test by test.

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
    shown.map((part) => [groupHeading("h2", part), pairList(part.rows, ["A", "B"], testName)]),
    ending,
  ];
}

registerView({ name: "parity", title: "Parity", isGlobal: true, draw: drawParity });
