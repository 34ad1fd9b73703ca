// The view of a campaign's reruns: which tests each one broke, changed and fixed.

/**
 * @param {Rerun} rerun
 * @returns {(Group<TestPair> & {rerun: Rerun})[]}
 */
const groupsOfRerun = (rerun) => [
  { key: "regressed", title: "Regressed", tone: "bad", rows: rerun.regressed, rerun },
  { key: "changed", title: "Changed", tone: "warn", rows: rerun.changed, rerun },
  { key: "fixed", title: "Fixed", tone: "good", rows: rerun.fixed, rerun },
  { key: "now_skipped", title: "Now skipped", rows: rerun.now_skipped, rerun },
];

/** @param {Rerun} rerun */
function rerunInWords({ run, differences, fixed, regressed, changed, now_skipped, still_failing }) {
  const counts = {
    "regressed": regressed.length,
    "failing in another way": changed.length,
    "fixed": fixed.length,
    "now skipped": now_skipped.length,
    "failing as before": still_failing,
  };
  const effects = Object.entries(counts).flatMap(([words, count]) => (count ? `${formatCount(count)} ${words}` : []));
  const effect = effects.join(", ") || "no change";
  return html("li", {}, html("strong", {}, `Run ${run}`), `, with ${differences}: ${effect}.`);
}

/** @param {Place} place */
async function drawReruns({ source, route, campaign }) {
  const answer = await source.ask({ ask: "reruns", campaign: campaign.key });
  const reruns = [...answer.reruns].sort((a, b) => b.run - a.run);
  const groups = reruns.flatMap(groupsOfRerun);
  const heading = html("h1", {}, "Reruns");
  if (!reruns.length) {
    const command = html("code", {}, `campaign rerun ${campaign.id}`);
    return [heading, emptyState("There is no rerun to compare. ", command, " runs the unresolved tests again.")];
  }
  const summary = html("ul", {}, reruns.map(rerunInWords));
  if (!groups.some(({ rows }) => rows.length)) return [heading, summary];
  const { shown, ending } = pageOfGroups(groups, route, textOfPair);
  const lists = shown.map((part, at) => {
    const { run } = part.group.rerun;
    return [
      shown[at - 1]?.group.rerun.run !== run && html("h2", {}, `Run ${run}`),
      groupHeading("h3", part),
      pairList(part.rows, ["Before", `Run ${run}`], testLink),
    ];
  });
  const search = filterBar(searchBox("Search ids, outcomes and messages"));
  return [heading, summary, groupCounts(groups, route), search, lists, ending];
}

registerView({
  name: "reruns",
  title: "Reruns",
  order: 50,
  isOffered: ({ campaign }) => campaign.runs > 1,
  draw: drawReruns,
});
