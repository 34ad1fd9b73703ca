// The frame and the marks of a chart. An x is a share of the width, from 0 to 1, and a y is in pixels from the top.
// So a chart stretches to any window, while its text keeps its size.

/** @typedef {[position: number, text: string]} Tick */

/** @param {number} share */
const chartX = (share) => `${(100 * Math.min(Math.max(share, 0), 1)).toFixed(2)}%`;

/** @param {string} text */
const chartTip = (text) => svg("title", {}, text);

/**
 * A narrow window has room for only every second label of the horizontal axis.
 * @param {Tick[]} ticks
 * @param {number} height
 */
function horizontalAxis(ticks, height) {
  return ticks.map(([share, text], at) => {
    const x = chartX(share);
    const isOptional = ticks.length > 4 && (ticks.length - 1 - at) % 2 === 1;
    return [
      svg("line", { class: "grid", x1: x, x2: x, y1: 0, y2: height + 4 }),
      svg("text", { x, y: height + 18, "text-anchor": "middle", class: isOptional && "wide-only" }, text),
    ];
  });
}

/**
 * @param {{label: string, height: number, across: Tick[], down: Tick[]}} frame `label` is for those who hear the page.
 * @param {Children} marks
 */
function chart({ label, height, across, down }, ...marks) {
  const labels = down.map(([y, text]) => svg("text", { x: -8, y: y + 4, "text-anchor": "end" }, text));
  const attributes = { width: "100%", height: height + 24, role: "img", "aria-label": label };
  return html("div", { class: "chart" }, svg("svg", attributes, horizontalAxis(across, height), labels, marks));
}

/** @param {number} y */
const chartRule = (y) => svg("line", { class: "grid", x1: 0, x2: "100%", y1: y, y2: y });

/**
 * The points of a polyline cannot be percentages, so it is drawn in a box of its own, which is stretched.
 * @param {[share: number, y: number][]} points
 * @param {number} height
 * @param {string} color
 */
function chartLine(points, height, color) {
  const box = { width: "100%", height, viewBox: `0 0 1000 ${height}`, preserveAspectRatio: "none" };
  const text = points.map(([share, y]) => `${(1000 * share).toFixed(1)},${y.toFixed(1)}`).join(" ");
  return svg("svg", box, svg("polyline", { class: color, points: text }));
}

/**
 * Ticks at round times after the start.
 * @param {number} seconds The length of the axis.
 * @returns {Tick[]}
 */
function elapsedTicks(seconds) {
  const MOST_STEPS = 7;
  const DAY = 86400;
  const steps = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 21600, 43200];
  const step = steps.find((step) => seconds <= MOST_STEPS * step) ?? DAY * Math.ceil(seconds / MOST_STEPS / DAY);
  const count = Math.floor(seconds / step) + 1;
  return Array.from({ length: count }, (_, at) => [(at * step) / seconds, formatDuration(at * step)]);
}
