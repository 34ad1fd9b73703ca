// The two plots of a series: how many tests failed on each night, and how many of them were new or fixed.

const TREND_HEIGHT = 110;

/**
 * Gives "12-31" for each night, or "12-31 07:35" if two of them share a day.
 * @param {SeriesNight[]} nights
 */
function nightLabels(nights) {
  const times = nights.map(({ time }) => formatTime(time));
  const hasOneADay = new Set(times.map((time) => time.slice(0, 10))).size === times.length;
  return times.map((time) => time.slice(5, hasOneADay ? 10 : 16));
}

/** @param {SeriesNight} night */
const nightInWords = (night) =>
  `${formatTime(night.time)}, campaign ${night.campaign}: ${formatCount(night.failing)} of ` +
  `${formatCount(night.total)} failing, ${formatCount(night.new)} new, ${formatCount(night.fixed)} fixed`;

/**
 * @param {SeriesNight[]} nights
 * @param {number} at
 */
const middleOfNight = (nights, at) => (at + 0.5) / nights.length;

/**
 * Dates for a few of the nights, the last among them.
 * @param {SeriesNight[]} nights
 * @returns {Tick[]}
 */
function nightTicks(nights) {
  const labels = nightLabels(nights);
  const step = Math.ceil(nights.length / (labels[0].length > 5 ? 3 : 5));
  return labels.flatMap((label, at) => ((nights.length - 1 - at) % step ? [] : [[middleOfNight(nights, at), label]]));
}

/**
 * The figure at a mark. If there are too many nights for each to have one, only the last has.
 * @param {SeriesNight[]} nights
 * @param {number} at
 * @param {number} y
 * @param {number} count
 */
function nightFigure(nights, at, y, count) {
  const isLast = at === nights.length - 1;
  const attributes = { x: chartX(middleOfNight(nights, at)), y, "text-anchor": "middle", class: isLast && "last" };
  return (isLast || nights.length <= 7) && svg("text", attributes, formatCount(count));
}

/** @param {SeriesNight[]} nights */
function failingChart(nights) {
  const most = Math.max(1, ...nights.map(({ failing }) => failing));
  /** @param {number} count */
  const yOf = (count) => TREND_HEIGHT - (count / most) * (TREND_HEIGHT - 22);
  const label = `Failing tests on each night: ${nights.map(({ failing }) => failing).join(", ")}`;
  const points = nights.map((night, at) => [
    svg("circle", { class: "failed", cx: chartX(middleOfNight(nights, at)), cy: yOf(night.failing), r: 4 },
      chartTip(nightInWords(night))),
    nightFigure(nights, at, yOf(night.failing) - 9, night.failing),
  ]);
  return chart(
    { label, height: TREND_HEIGHT, across: nightTicks(nights), down: [[yOf(0), "0"], [yOf(most), formatCount(most)]] },
    chartRule(yOf(0)),
    chartRule(yOf(most)),
    chartLine(nights.map((night, at) => [middleOfNight(nights, at), yOf(night.failing)]), TREND_HEIGHT, "failed"),
    points);
}

/**
 * New failures rise from the middle, and fixes hang from it. On the scale of all failures, one would not show.
 * @param {SeriesNight[]} all
 */
function changesChart(all) {
  // All failures of a series' first night count as new, and they would dwarf every later change.
  const nights = all.map((night, at) => (at === 0 && night.new >= night.failing ? { ...night, new: 0 } : night));
  const middle = TREND_HEIGHT / 2;
  const reach = middle - 17;
  const most = Math.max(1, ...nights.flatMap((night) => [night.new, night.fixed]));
  const width = Math.min(0.6 / nights.length, 0.1);
  const bars = nights.map((night, at) => [night.new, -night.fixed].filter(Boolean).map((count) => {
    const height = Math.max(2, (Math.abs(count) / most) * reach);
    const box = { x: chartX(middleOfNight(nights, at) - width / 2), width: chartX(width), height };
    return [
      svg("rect", { ...box, y: count > 0 ? middle - height : middle, class: count > 0 ? "failed" : "passed" },
        chartTip(nightInWords(all[at]))),
      nightFigure(nights, at, count > 0 ? middle - height - 4 : middle + height + 13, Math.abs(count)),
    ];
  }));
  const label = `New and fixed on each night: ${nights.map((night) => `${night.new} and ${night.fixed}`).join(", ")}`;
  /** @type {Tick[]} */
  const down = [[middle - reach, formatCount(most)], [middle - 9, "new"], [middle + 9, "fixed"]];
  return chart({ label, height: TREND_HEIGHT, across: nightTicks(nights), down },
    chartRule(middle), chartRule(middle - reach), bars);
}

/** @param {SeriesNight[]} nights */
function trendCharts(nights) {
  return html("div", { class: "cards trend" },
    html("figure", { class: "card" }, html("figcaption", {}, "Trend of failing tests"), failingChart(nights)),
    html("figure", { class: "card" }, html("figcaption", {}, "Changes from night to night"), changesChart(nights)));
}
