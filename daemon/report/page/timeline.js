// The view of each run over time: what each slot ran, the faults, and the progress beside its forecasts.

const LANE_HEIGHT = 20;
const PROGRESS_HEIGHT = 150;
const MOST_FAULTS_UNFOLDED = 8;

/** @typedef {{from: number, to: number}} Span In seconds since 1970. */
/** @typedef {Span & {count: number, suite: string, host: string | null}} Bar One batch, or several short ones. */

/**
 * @param {Span} span
 * @param {string | number} time
 */
const shareOfSpan = ({ from, to }, time) => (epochOf(time) - from) / (to - from);

/**
 * @param {Run} run
 * @param {number} now
 * @returns {Span}
 */
function spanOfRun(run, now) {
  const from = epochOf(run.stretches[0]?.began ?? run.created);
  const ends = [...run.stretches.map(({ ended }) => epochOf(ended)), ...run.batches.map((batch) => batch.ended ?? 0)];
  // A run that has been paused for a week is drawn up to its pause.
  const end = run.finished ?? (run.state === "running" ? now : from);
  const last = ends.reduce((a, b) => Math.max(a, b), epochOf(end));
  return { from, to: Math.max(last, from + 0.1) };
}

/**
 * Returns the bars of each slot. Batches that would be thinner than a pixel are joined, as there may be 100,000.
 * @param {Run} run
 * @param {Span} span
 */
function lanesOf(run, span) {
  const pixel = (span.to - span.from) / 1000;
  /** @type {Map<string, Bar[]>} */
  const lanes = new Map();
  for (const { slot, host, suite, started, ended } of run.batches) {
    const bars = lanes.get(slot) ?? [];
    const last = bars[bars.length - 1];
    const to = ended ?? (run.finished ? started : span.to);
    if (last && to - last.from < 3 * pixel) Object.assign(last, { to: Math.max(to, last.to), count: last.count + 1 });
    else bars.push({ from: started, to, count: 1, suite, host });
    lanes.set(slot, bars);
  }
  return Array.from(lanes).sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
}

/** @param {Run} run */
function faultsOf(run) {
  /** @type {{time: string, check?: string, device?: string, detail?: string, message?: string}[]} */
  const events = [...run.health.failed, ...run.trips];
  const faults = events.map(({ time, check, device, detail, message }) => ({
    time,
    text: [check && `the ${check} check of ${device} failed`, detail ?? message].filter(Boolean).join(": "),
  }));
  return faults.sort((a, b) => epochOf(a.time) - epochOf(b.time));
}

/**
 * @param {Run} run
 * @param {Span} span
 */
function slotsChart(run, span) {
  const lanes = lanesOf(run, span);
  const height = LANE_HEIGHT * lanes.length + 4;
  /** @param {Span} part */
  const boxOf = ({ from, to }) => ({
    x: chartX(shareOfSpan(span, from)),
    width: chartX(Math.max((to - from) / (span.to - span.from), 0.003)),
  });
  const stops = run.stretches.slice(1).map(({ began }, at) => {
    const { ended, ended_by: why } = run.stretches[at];
    const box = boxOf({ from: epochOf(ended), to: epochOf(began) });
    return svg("rect", { ...box, height, class: "pending" }, chartTip(`Stopped at ${formatTime(ended)}. ${why ?? ""}`));
  });
  const batches = lanes.map(([, bars], lane) => bars.map((bar, at) => {
    const what = bar.count > 1 ? `${bar.count} batches from ${bar.suite} on` : bar.suite;
    const tip = `${what}: ${formatDuration(bar.to - bar.from)}${bar.host ? `, on ${bar.host}` : ""}`;
    const place = { ...boxOf(bar), y: LANE_HEIGHT * lane + 5, height: LANE_HEIGHT - 6 };
    return svg("rect", { ...place, class: at % 2 ? "xfailed second" : "xfailed" }, chartTip(tip));
  }));
  const faults = faultsOf(run).map(({ time, text }) =>
    svg("rect", { x: chartX(shareOfSpan(span, time)), width: 3, height, class: "failed" }, chartTip(text)));
  const label = `Run ${run.run}: batches in ${countOf(lanes.length, "slot")}, and ${countOf(faults.length, "fault")}`;
  /** @type {Tick[]} */
  const down = lanes.map(([slot], lane) => [LANE_HEIGHT * lane + 12, slot.length > 9 ? `…${slot.slice(-8)}` : slot]);
  /** @type {[string, string][]} */
  const key = [["xfailed", "a batch of tests"]];
  if (stops.length) key.push(["pending", "paused or waiting"]);
  if (faults.length) key.push(["failed", "a failed check, or a safety rule"]);
  const across = elapsedTicks(span.to - span.from);
  return [chart({ label, height, across, down }, stops, batches, faults), legend(key)];
}

/**
 * Each forecast is drawn at the height of the progress when it was made, and spans the ends that it allowed.
 * @param {Run} run
 * @param {Span} past
 */
function progressChart(run, past) {
  const latest = run.forecasts.reduce((time, { finish }) => Math.max(time, epochOf(finish.conservative) || 0), past.to);
  // One wild forecast must not squeeze what really happened into a corner.
  const span = { from: past.from, to: Math.min(latest, past.to + (run.finished ? 0.5 : 5) * (past.to - past.from)) };
  const height = PROGRESS_HEIGHT;
  /** @param {number} done */
  const yOf = (done) => height - (done / Math.max(run.total, 1)) * (height - 8);
  /** @param {string | number} time */
  const xOf = (time) => chartX(shareOfSpan(span, time));
  const dated = run.forecasts.filter(({ finish }) => finish.point && finish.conservative);
  const forecasts = dated.map(({ finish, done }) => [
    svg("line", { class: "skipped", x1: xOf(finish.fast), x2: xOf(finish.conservative), y1: yOf(done), y2: yOf(done) }),
    svg("circle", { class: "forecast", cx: xOf(finish.point), cy: yOf(done), r: 3 },
      chartTip(`At ${formatCount(done)} done, the end was expected at ${formatTime(finish.point)}`)),
  ]);
  const done = run.progress[run.progress.length - 1]?.done ?? 0;
  const steps = [{ time: span.from, done: 0 }, ...run.progress, { time: past.to, done }];
  const label = `Run ${run.run}: ${done} of ${run.total} tests done in ${formatDuration(past.to - past.from)}`;
  /** @type {Tick[]} */
  const down = [[yOf(0), "0"], [yOf(run.total), formatCount(run.total)]];
  /** @type {[string, string][]} */
  const key = [["passed", "tests done"]];
  if (forecasts.length) key.push(["forecast", "the end, as forecast at that point"], ["skipped", "its range"]);
  return [
    chart({ label, height, across: elapsedTicks(span.to - span.from), down },
      down.map(([y]) => chartRule(y)),
      forecasts,
      chartLine(steps.map(({ time, done }) => [shareOfSpan(span, time), yOf(done)]), height, "passed"),
      svg("line", { class: "end", x1: xOf(past.to), x2: xOf(past.to), y1: 0, y2: height })),
    legend(key),
  ];
}

/**
 * A phone shows no tooltips, so the faults are also written out.
 * @param {Run} run
 * @param {Span} span
 */
function faultList(run, span) {
  const faults = faultsOf(run);
  const list = () => html("ul", {}, faults.map(({ time, text }) =>
    html("li", {}, `After ${formatDuration(Math.max(0, epochOf(time) - span.from))}: `, html("code", {}, text))));
  return faults.length > 0 && fold(countOf(faults.length, "fault"), list, faults.length <= MOST_FAULTS_UNFOLDED);
}

/**
 * @param {Run} run
 * @param {number} now
 */
function runTimeline(run, now) {
  const span = spanOfRun(run, now);
  const facts = `${run.state}, ${countOf(run.total, "test")}, from ${formatTime(span.from)}`;
  const length = formatDuration(span.to - span.from);
  const why = run.kind === "import" ? "Its results were imported, without their times." : "It has started no test.";
  return html("section", { "data-key": run.run },
    html("h2", {}, `Run ${run.run} `, badge(run.kind)),
    html("p", { class: "faint" }, facts, run.batches.length ? `, for ${length}` : `. ${why}`),
    run.batches.length > 0 && [slotsChart(run, span), progressChart(run, span)],
    faultList(run, span));
}

/** @param {Place} place */
async function drawTimeline({ source, campaign }) {
  // The reader's clock may be wrong, and a file may be old, so "now" is when the answer was made.
  const [{ runs }, { written }] = await Promise.all([
    source.ask({ ask: "runs", campaign: campaign.key }),
    source.ask({ ask: "campaigns" }),
  ]);
  return [html("h1", {}, "Timeline"), [...runs].reverse().map((run) => runTimeline(run, epochOf(written)))];
}

registerView({ name: "timeline", title: "Timeline", order: 60, draw: drawTimeline });
