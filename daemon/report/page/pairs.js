// Tests with their outcome and message on two sides: before and in a rerun, or in two campaigns.

/** @param {TestPair} pair */
function textOfPair({ nodeid, a, b }) {
  const sides = [a, b].map((side) => (side ? `${outcomeInWords(side.outcome)} ${side.message ?? ""}` : "absent"));
  return [nodeid, ...sides].join(" ");
}

/**
 * @param {string} title
 * @param {Side | null} side
 */
function sideOfPair(title, side) {
  return html("div", {},
    html("span", { class: "faint" }, title, ": "),
    side ? outcomeLabel(side.outcome) : "absent",
    side?.message && html("code", { class: "side-message" }, side.message));
}

/**
 * @param {TestPair[]} pairs
 * @param {[a: string, b: string]} titles
 * @param {(nodeid: string) => Child} drawName
 */
function pairList(pairs, titles, drawName) {
  return html("ul", { class: "rows pairs" }, pairs.map(({ nodeid, a, b }) =>
    html("li", { "data-key": nodeid },
      html("div", {}, drawName(nodeid)), sideOfPair(titles[0], a), sideOfPair(titles[1], b))));
}
