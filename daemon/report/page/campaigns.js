// The list of campaigns: all of the daemon's on the live page, or those that one report has.

const CAMPAIGNS_PER_PAGE = 50;

/** @type {Record<string, "bad" | "good" | "warn" | undefined>} */
const STATE_TONES = { running: "good", discovering: "good", paused: "warn", waiting: "warn", halted: "bad" };

/**
 * @param {Campaign} campaign
 * @param {LiveStatus | null} status
 */
function campaignRow(campaign, status) {
  const { key, state, submitted, total, pending, counts } = campaign;
  const unresolved = (counts.failed ?? 0) + (counts.error ?? 0) + (counts.timedout ?? 0) + (counts.missed ?? 0);
  const provisional = status?.provisional_failures.count ?? 0;
  const end = status?.eta?.finish.point;
  const size = pending ? `${formatCount(total - pending - (counts.not_run ?? 0))} of ${countOf(total, "test")} done`
    : countOf(total, "test");
  const href = hrefTo("overview", { campaign: key });
  return html("li", { "data-key": key },
    html("div", {},
      html("a", { href, class: "strong", "data-row": true }, campaignTitle(campaign)), " ",
      badge(state, STATE_TONES[state]),
      html("div", { class: "faint" }, formatTime(submitted), end && `, ETA ${formatTime(end)}`)),
    html("div", {},
      size,
      unresolved > 0 && [", ", html("span", { class: "bad" }, `${formatCount(unresolved)} unresolved`)],
      provisional > 0 && html("span", { class: "bad" }, `, ${formatCount(provisional)} failed with no verdict yet`),
      outcomeBar({ ...counts, pending })));
}

/** @param {Place} place */
async function drawCampaigns({ source, route, campaigns }) {
  const heading = html("h1", {}, "Campaigns");
  if (!campaigns.length) {
    return [heading, emptyState("There is none yet. Start one with ", html("code", {}, "campaign submit"), ".")];
  }
  const hasWords = matcherOfWords(route.words);
  const found = campaigns.filter(({ key, name, series, state, submitted }) =>
    hasWords(key, name, series, state, formatTime(submitted)));
  // A campaign that has run for a week must not sink below the short ones that came after it.
  if (source.isLive) found.sort((a, b) => Number(isUnderWay(b.state)) - Number(isUnderWay(a.state)));
  const offset = offsetOf(route);
  const rows = await Promise.all(found.slice(offset, offset + CAMPAIGNS_PER_PAGE).map(async (campaign) => {
    const isRunning = source.isLive && campaign.state === "running";
    return campaignRow(campaign, isRunning ? await askDaemon("status", { campaign: campaign.key }) : null);
  }));
  return [
    heading,
    filterBar(searchBox("Search names, states and dates")),
    rows.length ? html("ul", { class: "rows campaigns" }, rows) : emptyState("No campaign matches."),
    pager(offset, CAMPAIGNS_PER_PAGE, found.length),
  ];
}

registerView({
  name: "campaigns",
  title: "Campaigns",
  order: 80,
  isGlobal: true,
  isOffered: ({ source, campaigns }) => source.isLive || campaigns.length > 1,
  draw: drawCampaigns,
});
