// The failures by signature: the list of clusters, and all that is known about one.

const CLUSTERS_PER_PAGE = 50;

/** @param {ClusterRow} cluster */
const clusterBadges = (cluster) => [
  cluster.new > 0 && badge(cluster.new === cluster.count ? "new" : `${formatCount(cluster.new)} new`, "bad"),
  cluster.provisional > 0 && badge(`${formatCount(cluster.provisional)} provisional`, "warn"),
  cluster.gpu_fault && badge("GPU fault", "bad"),
];

/** @param {ClusterRow} cluster */
function clusterRow(cluster) {
  const link = clusterLink(cluster.signature);
  link.toggleAttribute("data-row");
  return html("li", { class: "cluster-row", "data-key": cluster.signature },
    html("span", { class: "number strong", title: countOf(cluster.count, "test") }, formatCount(cluster.count)),
    html("div", {},
      link,
      html("div", { class: "faint one-line" },
        cluster.excerpt && cluster.excerpt !== cluster.signature ? cluster.excerpt : cluster.example),
      cluster.finding && html("div", { class: "clamp" }, html("strong", {}, "Finding: "), cluster.finding)),
    html("div", { class: "badges" },
      clusterBadges(cluster),
      cluster.owner && badge(`owner ${cluster.owner}`),
      cluster.note_count > 0 && badge(countOf(cluster.note_count, "note"))));
}

/** @param {ClusterRow[]} clusters */
const clusterRows = (clusters) => html("ul", { class: "rows" }, clusters.map(clusterRow));

/** @param {{text: string, command: string}[]} steps */
const drawSteps = (steps) => steps.length > 0 && [
  html("h2", {}, "What to do"),
  steps.map(({ text, command }) => [html("p", {}, text), command && copyable(command, "the command")]),
];

/**
 * A note stays with its tests when they fail in another way, so it says which failure it was written on.
 * @param {Note[]} notes
 * @param {{signature?: string | null, nodeid?: string}} subject What the view is about.
 */
const drawNotes = (notes, { signature, nodeid }) => notes.length > 0 && [
  html("h2", {}, "Notes"),
  notes.map((note) => [
    note.signature && note.signature !== signature && !note.seen_before &&
      html("p", {}, "On the earlier failure ", html("code", {}, note.signature), ":"),
    note.nodeid && note.nodeid !== nodeid && html("p", {}, "On ", testLink(note.nodeid), ":"),
    drawNote(note),
  ]),
];

/** @param {Place} place */
async function drawClusters({ source, route, campaign }) {
  const page = await source.ask({
    ask: "clusters", campaign: campaign.key, words: route.words ?? "", only: route.only ?? "",
    offset: offsetOf(route), limit: CLUSTERS_PER_PAGE,
  });
  const heading = html("h1", {}, "Failures by signature");
  if (!page.total) return [heading, emptyState(campaign.pending ? "No test has failed so far." : "No test failed.")];
  return [
    heading,
    filterBar(searchBox("Search the clusters"),
      choiceBox("Show", "only", [["", "All clusters"], ["new", "With new failures"], ["unowned", "Without an owner"]])),
    matchCount(page, "cluster"),
    page.rows.length ? clusterRows(page.rows) : noRows(page, "cluster", hrefTo("clusters")),
    pager(page.offset, CLUSTERS_PER_PAGE, page.matches),
  ];
}

/** @param {Cluster} cluster */
const drawCauses = ({ findings, culprits }) => [
  findings.map(({ finding, summary, points_to, rerun, run }) => html("div", { class: "card cause" },
    html("h2", {}, "Finding"),
    html("p", {}, summary ?? finding ?? "The trials have no result yet."),
    points_to && !summary?.includes(points_to) && html("p", {}, `That points to ${points_to}.`),
    html("p", { class: "faint" }, `Found by run ${run}`),
    rerun && copyable(rerun, "the command that confirms it"))),
  culprits.map(({ summary, count, run }) => html("div", { class: "card cause" },
    html("h2", {}, "Culprit"),
    html("p", {}, summary),
    html("p", { class: "faint" }, separated([`Of ${countOf(count, "test")}`, `found by run ${run}`])))),
];

/** @param {Test} test */
function drawExample(test) {
  const attempt = decidingAttempt(test);
  return [
    html("h2", {}, "Example"),
    html("p", {}, html("a", { href: hrefTo("test", { test: test.nodeid }) }, testName(test.nodeid))),
    logText(attempt?.traceback || test.message, "the traceback"),
    test.repro && [html("h3", {}, "To reproduce"), copyable(test.repro, "the repro command")],
    test.left_out && html("p", { class: "card" }, withCommands(test.left_out)),
  ];
}

/** @param {Place} place */
async function drawCluster(place) {
  const { source, route, campaign } = place;
  const signature = route.signature ?? "";
  const [cluster, page] = await Promise.all([
    source.ask({ ask: "cluster", campaign: campaign.key, signature }),
    askTests(place, signature),
  ]);
  const example = await source.ask({ ask: "test", campaign: campaign.key, test: cluster.example });
  return [
    html("h1", { class: "signature" }, html("code", {}, signature)),
    html("div", { class: "badges" }, clusterBadges(cluster)),
    factList([
      ["Tests", formatCount(cluster.count)],
      ["Owner", cluster.owner ?? "nobody yet"],
      ["Confidence", cluster.confidence],
      ["GPU fault", cluster.gpu_fault && html("code", {}, cluster.gpu_fault)],
    ]),
    withSide([drawCauses(cluster), drawNotes(cluster.notes, cluster)], drawSteps(cluster.steps), [
      drawExample(example),
      html("h2", {}, "Its tests"),
      (cluster.count > 10 || Boolean(route.words)) &&
        [filterBar(searchBox("Search its tests")), matchCount({ ...page, total: cluster.count }, "test")],
      page.rows.length ? testRows(page.rows) : noRows(page, "test", hrefTo("cluster", { signature })),
      pager(page.offset, TESTS_PER_PAGE, page.matches),
    ]),
  ];
}

registerView({ name: "clusters", title: "Failures", order: 20, draw: drawClusters });
registerView({ name: "cluster", title: "Cluster", parent: "clusters", draw: drawCluster });
