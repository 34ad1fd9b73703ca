// A campaign's first screen: what is new, what to do, and the largest clusters. It gives the totals once.

/** @type {((place: Place) => Promise<Child>)[]} */
const PANELS = [];

/** @param {(place: Place) => Promise<Child>} draw It gives a part for the top of the overview, or null. */
function registerPanel(draw) {
  PANELS.push(draw);
}

/** @param {Overview} overview */
function headlineOf({ news, unresolved, provisional, clusters, complete, total, session_failures }) {
  const soFar = complete ? "" : " so far";
  const failures = unresolved + provisional;
  const outside = session_failures.length;
  if (news?.new) return `${countOf(news.new, "new failure")}${soFar}`;
  if (news?.changed) return `${countOf(news.changed, "test")} failed in another way${soFar}`;
  if (outside && (news || !failures)) return `${countOf(outside, "failure")} outside the tests`;
  if (news && failures) return `No new failures${soFar}`;
  if (failures) return `${countOf(failures, "failure")} in ${countOf(clusters.total, "cluster")}${soFar}`;
  return total ? `No failures${soFar}` : `No tests${soFar}`;
}

/**
 * @param {Overview} overview
 * @param {News} news
 */
function drawComparison({ series }, news) {
  /** @type {(count: number | null, words: string, href: string | false) => Child} */
  const part = (count, words, href) =>
    Boolean(count) && html(href ? "a" : "span", { href }, `${formatCount(count ?? 0)} ${words}`);
  const nights = series !== null && hrefTo("series");
  const parts = [
    part(news.new, "new", hrefTo("tests", { outcome: "new" })),
    part(news.changed, "failing in another way", hrefTo("tests", { outcome: "new" })),
    part(news.fixed, "fixed", nights),
    part(news.known, "still failing", hrefTo("tests", { outcome: "unresolved" })),
    part(news.lost, "passed before and skipped or gone now", nights),
  ];
  return html("p", {}, `Against ${news.against}: `, parts.some(Boolean) ? separated(parts, ", ") : "no change", ".");
}

/** @param {Overview} overview */
function drawTotals(overview) {
  /** @type {Record<string, number | undefined>} */
  const counts = { ...overview.counts, pending: overview.pending, excluded: overview.excluded };
  /** @type {(outcome: string, count: number | undefined, mark: Child) => Child} */
  const figure = (outcome, count, mark) => Boolean(count) && html("a", { href: hrefTo("tests", { outcome }) },
    mark, html("strong", {}, formatCount(count ?? 0)), ` ${outcomeInWords(outcome)}`);
  return html("div", { class: "totals", "data-key": "totals" },
    outcomeBar(counts),
    html("div", { class: "legend" },
      html("a", { href: hrefTo("tests") }, countOf(overview.total, "test")),
      OUTCOME_ORDER.map((outcome) => figure(outcome, counts[outcome], swatch(outcome))),
      figure("flaky", overview.flaky, null)));
}

/**
 * What the reader must know before trusting the figures.
 * @param {Overview} overview
 */
function drawCaveats({ complete, classification, unfinished, detail, provisional, corrections, warnings, left_out }) {
  const caveats = [
    !complete && `This campaign is ${classification}. Its figures are partial: ${unfinished ?? "a run goes on"}.`,
    !complete && detail,
    provisional > 0 && `${countOf(provisional, "failure")} must still be confirmed by a retry or a GPU check.`,
    corrections > 0 && `The figures include ${countOf(corrections, "correction")}.`,
    ...warnings,
    left_out && withCommands(left_out),
  ].filter(Boolean);
  return caveats.length > 0 &&
    html("div", { class: "caveats", "data-key": "caveats" }, caveats.map((text) => html("p", {}, text)));
}

/** @param {Overview} overview */
const drawSessionFailures = ({ session_failures }) => session_failures.length > 0 && [
  html("h2", {}, "Failures outside the tests"),
  session_failures.map(({ run, message, traceback, files }) => [
    html("p", { class: "faint" }, separated([`Run ${run ?? 1}`, files?.join(", ")])),
    html("pre", {}, message),
    traceback && fold("Traceback", () => logText(traceback, "the traceback")),
  ]),
];

/**
 * @param {number} shown
 * @param {number} all
 * @param {string} href
 */
const moreLink = (shown, all, href) =>
  shown < all && html("p", {}, html("a", { href }, `Show all ${formatCount(all)}`));

/** @param {News} news */
const drawNewFailures = (news) => news.tests.length > 0 && [
  html("h2", {}, "What is new"),
  testRows(news.tests),
  moreLink(news.tests.length, news.new + news.changed, hrefTo("tests", { outcome: "new" })),
];

/** @param {Page<ClusterRow>} clusters */
const drawTopClusters = ({ rows, total }) => rows.length > 0 &&
  [html("h2", {}, "Failures by signature"), clusterRows(rows), moreLink(rows.length, total, hrefTo("clusters"))];

/**
 * The totals are those after the last rerun, so the reader is told what it changed.
 * @param {Place} place
 */
async function drawLastRerun({ source, campaign }) {
  const last = (await source.ask({ ask: "reruns", campaign: campaign.key })).reruns.at(-1);
  if (!last) return null;
  const effect = `${formatCount(last.fixed.length)} fixed, ${formatCount(last.regressed.length)} regressed, ` +
    `${formatCount(last.changed.length)} failing in another way`;
  return html("p", {},
    `Run ${last.run}, with ${last.differences}: `, html("a", { href: hrefTo("reruns") }, effect), ".");
}

/** @param {Place} place */
async function drawOverview(place) {
  const [overview, panels] = await Promise.all([
    place.source.ask({ ask: "overview", campaign: place.campaign.key }),
    Promise.all(PANELS.map((draw) => draw(place))),
  ]);
  const { news } = overview;
  const newest = nodesOf([drawSessionFailures(overview), news && drawNewFailures(news)]);
  const clusters = drawTopClusters(overview.clusters);
  return [
    html("h1", {}, headlineOf(overview)),
    news && drawComparison(overview, news),
    overview.runs > 1 && await drawLastRerun(place),
    drawTotals(overview),
    drawCaveats(overview),
    html("div", { "data-key": "panels" }, panels),
    withSide(newest.length ? newest : clusters, drawSteps(overview.steps),
      [newest.length > 0 && clusters, drawNotes(overview.notes, {})]),
  ];
}

registerView({ name: "overview", title: "Overview", order: 10, draw: drawOverview });
