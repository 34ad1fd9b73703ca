// The view of a series: what is new tonight, what is fixed and what still fails, in a grid of tests and nights.

const NIGHTS_IN_GRID = 15;

/** @type {Omit<Group<SeriesTest>, "rows">[]} */
const SERIES_KINDS = [
  { key: "new", title: "New", tone: "bad" },
  { key: "changed", title: "Failing in another way", tone: "warn" },
  { key: "lost", title: "Skipped or gone", tone: "warn" },
  { key: "fixed", title: "Fixed", tone: "good" },
  { key: "still_failing", title: "Still failing" },
  { key: "earlier", title: "Changed earlier" },
];

/**
 * @param {SeriesNight[]} nights
 * @param {Set<string>} known The keys of the campaigns that the page can show.
 */
function nightsHead(nights, known) {
  const labels = nightLabels(nights);
  const heads = nights.map((night, at) => {
    const href = known.has(String(night.campaign)) && hrefTo("overview", { campaign: night.campaign });
    return html("th", { scope: "col", class: "night", title: nightInWords(night) },
      href ? html("a", { href }, labels[at]) : html("span", {}, labels[at]));
  });
  return html("thead", {}, html("tr", {}, html("th", { scope: "col" }, "Test"), heads));
}

/**
 * @param {SeriesTest} test
 * @param {SeriesNight[]} nights The last few.
 * @param {Set<string>} known
 */
function nightsRow({ nodeid, kind, message, since, is_outside, is_accepted, outcomes }, nights, known) {
  const cells = outcomes.slice(-nights.length).map((outcome, at) => {
    const { campaign, time } = nights[at];
    const words = `${formatTime(time)}: ${outcome ? outcomeInWords(outcome) : "no result"}`;
    const mark = html("span", { class: `mark ${outcome ?? "absent"}`, role: "img", "aria-label": words });
    const href = outcome && !is_outside && known.has(String(campaign)) && hrefTo("test", { campaign, test: nodeid });
    return html("td", { class: "night", title: words }, href ? html("a", { href, tabindex: -1 }, mark) : mark);
  });
  const name = outcomes.at(-1) && !is_outside ? testLink(nodeid) : testName(nodeid);
  const age = kind !== "new" && since &&
    html("span", { class: "faint since" }, `since ${formatTime(since).slice(0, 10)}`);
  return html("tr", { "data-key": nodeid },
    html("td", {},
      name, " ", age, is_accepted && [" ", badge("accepted")],
      message && html("code", { class: "faint clamp", title: message }, message)),
    cells);
}

/**
 * @param {{group: Group<SeriesTest>, rows: SeriesTest[], found: SeriesTest[]}[]} parts
 * @param {SeriesNight[]} nights
 * @param {Set<string>} known
 */
function nightsGrid(parts, nights, known) {
  const seen = new Set(parts.flatMap(({ rows }) => rows.flatMap(({ outcomes }) => outcomes.slice(-nights.length))));
  const key = [...OUTCOME_ORDER, null].filter((outcome) => seen.has(/** @type {Outcome} */ (outcome))).map((outcome) =>
    html("span", {}, html("span", { class: `mark ${outcome ?? "absent"}` }), outcomeInWords(outcome ?? "no result")));
  const bodies = parts.map((part) => html("tbody", { "data-key": part.group.key },
    html("tr", {}, html("th", { colspan: nights.length + 1, scope: "rowgroup" }, groupHeading("h2", part))),
    part.rows.map((test) => nightsRow(test, nights, known))));
  return [html("table", { class: "nights" }, nightsHead(nights, known), bodies), html("div", { class: "legend" }, key)];
}

/** @param {Place} place */
async function drawSeries({ source, route, campaign, campaigns }) {
  const { series } = await source.ask({ ask: "series", campaign: campaign.key });
  if (!series?.nights.length) {
    const option = html("code", {}, "--series NAME");
    const why = campaign.series ? "This night has not ended yet." : ["Only a campaign with ", option, " has one."];
    return [html("h1", {}, "Series"), emptyState(why)];
  }
  const { nights, tests, more } = series;
  const groups = SERIES_KINDS.map((kind) => ({ ...kind, rows: tests.filter((test) => test.kind === kind.key) }));
  /** @param {SeriesTest} test */
  const textOf = ({ nodeid, message }) => `${nodeid} ${message ?? ""}`;
  const { shown, ending } = pageOfGroups(groups, route, textOf);
  const known = new Set(campaigns.map(({ key }) => key));
  const grid = shown.length > 0 && nightsGrid(shown, nights.slice(-NIGHTS_IN_GRID), known);
  const tonight = formatTime(nights[nights.length - 1].time);
  const against = series.baseline ? `The last is compared with campaign ${series.baseline}.` : "";
  return [
    html("h1", {}, `Series ${series.name}`),
    html("p", { class: "faint" }, `${countOf(nights.length, "night")}, up to ${tonight}. ${against}`),
    groupCounts(groups, route),
    trendCharts(nights),
    tests.length
      ? [filterBar(searchBox("Search ids and messages")), grid, ending]
      : emptyState("No test has failed or changed on these nights."),
    more > 0 && html("p", { class: "faint" }, `The list and its counts leave out ${countOf(more, "further test")}.`),
  ];
}

registerView({
  name: "series",
  title: "Series",
  order: 40,
  isOffered: ({ campaign }) => Boolean(campaign.series),
  draw: drawSeries,
});
