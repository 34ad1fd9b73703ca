// The list of tests, with its search and filters.

const TESTS_PER_PAGE = 50;
const FILES_KEPT_MS = 30000;

/** @type {{campaign: string, until: number, files: Answers["files"]["files"]} | null} */
let knownFiles = null;

/**
 * Counting by file reads every test, so it is not done again for each letter that is typed.
 * @param {Place} place
 */
async function filesOf({ source, campaign }) {
  if (knownFiles && knownFiles.campaign === campaign.key && Date.now() < knownFiles.until) return knownFiles.files;
  const { files } = await source.ask({ ask: "files", campaign: campaign.key });
  if (files.length) knownFiles = { campaign: campaign.key, until: Date.now() + FILES_KEPT_MS, files };
  return files;
}

/** @param {TestRow} test */
const testBadges = ({ change, provisional, flaky }) => [
  change === "new" && badge("new", "bad"),
  change === "changed" && badge("fails in another way", "warn"),
  change === "known" && badge("known"),
  provisional && badge("provisional", "warn"),
  flaky && badge("flaky", "warn"),
];

/** @param {string} text */
const firstLineOf = (text) => text.trimStart().split("\n", 1)[0];

/** @param {TestRow[]} tests */
const testRows = (tests) => html("ul", { class: "rows" }, tests.map((test) =>
  html("li", { class: "test-row", "data-key": test.nodeid },
    outcomeLabel(test.outcome),
    html("div", { class: "badges" }, testLink(test.nodeid), testBadges(test)),
    html("span", { class: "number faint" }, test.duration !== null && formatDuration(test.duration)),
    test.message && html("div", { class: "message faint one-line" }, firstLineOf(test.message)))));

/**
 * Says how many rows a list has, also to a screen reader while one types.
 * @param {Page<unknown>} page
 * @param {string} noun
 */
const matchCount = ({ matches, total }, noun) =>
  html("p", { class: "faint", role: "status" },
    matches !== total && `${formatCount(matches)} of `, countOf(total, noun));

/**
 * Explains a page without rows, and gives the way out.
 * @param {Page<unknown>} page
 * @param {string} noun
 * @param {string} everything The address of the list without its filters.
 */
function noRows({ matches }, noun, everything) {
  const { words } = currentRoute();
  if (matches) return emptyState("The list ends earlier. ", html("a", { href: hrefWith({}) }, "Go to its start"));
  return emptyState(`No ${noun} matches ${words ? `“${words}”` : "these filters"}. `,
    html("a", { href: everything }, "Clear the search and filters"));
}

/**
 * @param {Place} place
 * @param {string} [cluster]
 */
const askTests = ({ source, route, campaign }, cluster) => source.ask({
  ask: "tests", campaign: campaign.key, words: route.words ?? "", outcome: route.outcome ?? "", file: route.file ?? "",
  cluster: cluster ?? "", offset: offsetOf(route), limit: TESTS_PER_PAGE,
});

/** @param {Place} place */
async function drawTests(place) {
  const { signature } = place.route;
  const [page, files] = await Promise.all([askTests(place, signature), filesOf(place)]);
  /** @type {(value: string, text: string) => [string, string]} */
  const choice = (value, text) => [value, text];
  const outcomes = [choice("", "All outcomes"), choice("unresolved", "unresolved"), choice("new", "new or changed"),
    choice("flaky", "flaky"), ...OUTCOME_ORDER.map((outcome) => choice(outcome, outcomeInWords(outcome)))];
  const fileChoices = files.map(({ file, unresolved }) =>
    choice(file, unresolved ? `${file} (${formatCount(unresolved)} unresolved)` : file));
  return [
    html("h1", {}, "Tests"),
    filterBar(searchBox("Search ids and messages"), choiceBox("Outcome", "outcome", outcomes),
      choiceBox("File", "file", [choice("", "All files"), ...fileChoices])),
    signature && html("div", { class: "card" }, "Only the cluster ", clusterLink(signature),
      html("a", { href: hrefWith({ signature: null }) }, "Remove this filter")),
    matchCount(page, "test"),
    page.rows.length > 0 && testRows(page.rows),
    !page.rows.length && (page.total ? noRows(page, "test", hrefTo("tests")) : emptyState("No test has been found.")),
    pager(page.offset, TESTS_PER_PAGE, page.matches),
  ];
}

registerView({ name: "tests", title: "Tests", order: 30, draw: drawTests });
