// A list whose rows come in titled groups, as those of a series, of reruns and of parity do. The route has the words
// of its search, the `kind` of the one group to show, and the page.

const GROUPED_PAGE_ROWS = 100;

/**
 * @template Row
 * @typedef {{key: string, title: string, tone?: "bad" | "good" | "warn", rows: Row[]}} Group
 */

/**
 * Returns the groups that have rows on the route's page. `found` is all of a group that match, on any page.
 * @template Row
 * @template {Group<Row>} G
 * @param {(G & Group<Row>)[]} groups
 * @param {Route} route
 * @param {(row: Row) => string} textOf What the search looks at.
 */
function pageOfGroups(groups, route, textOf) {
  const hasWords = matcherOfWords(route.words);
  const offset = offsetOf(route);
  const shown = [];
  let matches = 0;
  for (const group of groups.filter(({ key }) => !route.kind || key === route.kind)) {
    const found = route.words ? group.rows.filter((row) => hasWords(textOf(row))) : group.rows;
    const rows = found.slice(Math.max(0, offset - matches), Math.max(0, offset + GROUPED_PAGE_ROWS - matches));
    if (rows.length) shown.push({ group, rows, found });
    matches += found.length;
  }
  const reset = html("a", { href: hrefWith({ words: "", kind: "" }) }, "Show all");
  const ending = shown.length ? pager(offset, GROUPED_PAGE_ROWS, matches) : emptyState("No test matches. ", reset);
  return { shown, ending };
}

/**
 * The size of each kind, as a link that shows only that kind, or all kinds again.
 * @param {Group<unknown>[]} groups Several may have one key.
 * @param {Route} route
 */
function groupCounts(groups, route) {
  const kinds = new Map(groups.map((group) => [group.key, group]));
  const links = Array.from(kinds.values(), ({ key, title, tone }) => {
    const count = groups.reduce((sum, group) => sum + (group.key === key ? group.rows.length : 0), 0);
    const isChosen = route.kind === key;
    const words = [html("strong", { class: count ? tone : "faint" }, formatCount(count)), " ", title];
    if (!count) return html("span", { class: "faint" }, words);
    return html("a", { href: hrefWith({ kind: isChosen ? "" : key }), "aria-current": isChosen && "true" }, words);
  });
  return html("div", { class: "chips", role: "group", "aria-label": "Show one kind" }, links);
}

/**
 * @param {"h2" | "h3"} tag
 * @param {{group: Group<unknown>, found: unknown[]}} part
 */
const groupHeading = (tag, { group, found }) =>
  html(tag, {}, group.title, " ", html("span", { class: "faint" }, formatCount(found.length)));
