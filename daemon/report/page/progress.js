// The top of a live campaign's overview: its progress and ETA, what each slot runs, and the latest failures.

const MOST_SLOTS_UNFOLDED = 8;

/** @param {string} state */
const isUnderWay = (state) => state !== "completed" && state !== "cancelled";

/** @param {number} seconds */
const wholeDuration = (seconds) => formatDuration(Math.round(seconds));

/**
 * Says if a test seems stuck or late, by the rules of `campaign status`. Most tests print nothing, so only one that
 * uses no CPU either is quiet.
 * @param {ActiveTest} test
 */
function slownessBadges({ seconds, timeout, usual_seconds: usual, cpu_percent: cpu, quiet_seconds: quiet }) {
  const isQuiet = quiet !== null && quiet >= Math.min(30, (timeout ?? Infinity) / 4) && (cpu ?? 100) < 5;
  const isLate = usual !== null && seconds >= Math.max(3 * usual, usual + 5);
  return [
    isQuiet && [" ", badge(`quiet for ${wholeDuration(quiet)}`, "warn")],
    isLate && [" ", badge(`usually ${formatDuration(usual)}`, "warn")],
  ];
}

/** @param {ActiveTest} test */
function testClock({ seconds, timeout }) {
  const isNearTimeout = seconds > 0.8 * (timeout ?? Infinity);
  return html("span", { class: isNearTimeout ? "bad" : "faint" },
    wholeDuration(seconds), timeout ? ` of at most ${formatDuration(timeout)}` : "");
}

/**
 * A slot's name leads to the output of whatever it runs, and a test's name to that of the one test.
 * @param {LiveStatus} status
 * @param {LiveSlot[]} slots
 * @param {string | number} campaign
 */
function slotList(status, slots, campaign) {
  return html("ul", { class: "rows slots" }, slots.map(({ slot, host, doing, file }) => {
    const test = status.active.find((active) => active.slot === slot);
    const href = hrefTo("output", { campaign, test: test?.nodeid });
    return html("li", { "data-key": slot },
      html("a", { href: hrefTo("output", { campaign, slot }), title: host }, slot),
      test
        ? html("span", {}, html("a", { href, "data-row": true }, testName(test.nodeid)), slownessBadges(test))
        : html("span", { class: "faint" }, doing, " ", html("code", {}, file)),
      test && testClock(test));
  }));
}

/** @param {LiveStatus} status */
function etaInWords({ eta, state }) {
  if (!eta) return state === "running" ? "not known yet" : null;
  const { fast, point, conservative } = eta.active_seconds;
  return [
    eta.finish.point && `${formatTime(eta.finish.point)}, after `,
    `${wholeDuration(point)} of testing `,
    html("span", { class: "faint" },
      `(${wholeDuration(fast)} to ${wholeDuration(conservative)}, ${eta.confidence} confidence)`),
  ];
}

/** @param {LiveStatus} status */
function progressFacts(status) {
  const { progress, schedule, search } = status;
  // A search for culprits has no fixed number of tests to run.
  const [done, total] = search ? [search.tests - search.undecided, search.tests] : [progress.done, progress.total];
  const share = `${formatCount(done)} of ${formatCount(total)} tests (${Math.floor((100 * done) / total)}%)`;
  // For the first run, the overview's bar of outcomes shows the same.
  const needsBar = progress.run > 1 || !total;
  return [
    needsBar && html("progress", { max: total || null, value: total ? done : null, "aria-label": "Progress" }),
    factList([
      [search ? "Decided" : "Done", total ? html("strong", {}, share) : "no tests collected yet"],
      ["ETA", etaInWords(status)],
      ["Active for", wholeDuration(status.active_seconds)],
      ["Builds", search && `${search.builds} made, about ${search.builds_left} left`],
      ["Ends by", schedule.time_limit && formatTime(schedule.time_limit)],
      [schedule.open ? "Window closes" : "Window opens", schedule.next_boundary && formatTime(schedule.next_boundary)],
    ]),
  ];
}

/** @param {LiveStatus} status */
function latestFailures({ failures, provisional_failures: provisional }) {
  /**
   * @param {LiveFailure} failure
   * @param {Child} remark
   */
  const rowOf = ({ nodeid, outcome, excerpt, message }, remark) => html("li", { "data-key": nodeid },
    outcomeLabel(outcome), " ", testLink(nodeid), " ", remark,
    html("div", { class: "faint one-line" }, html("code", {}, excerpt ?? message)));
  const rows = [
    ...provisional.latest.map((failure) => rowOf(failure, badge("no verdict yet", "warn"))),
    ...(failures ?? []).map((failure) => rowOf(failure, null)),
  ];
  return rows.length > 0 &&
    html("div", {}, html("h3", {}, "Latest failures"), html("ul", { class: "rows" }, rows.reverse()));
}

/** @param {Place} place */
async function drawProgress({ source, campaign }) {
  if (!source.isLive || !isUnderWay(campaign.state)) return null;
  const status = await askDaemon("status", { campaign: campaign.key });
  if (!isUnderWay(status.state)) return null;
  const { slots, progress } = status;
  const further = slots.slice(MOST_SLOTS_UNFOLDED);
  const gpus = status.gpus.map((gpu) => html("a", { href: hrefTo("gpus") }, badge(...gpuHealth(gpu, gpuTitle(gpu)))));
  const running = slots.length > 0 && html("div", {},
    html("h3", {}, "Running now"),
    slotList(status, slots.slice(0, MOST_SLOTS_UNFOLDED), campaign.key),
    further.length > 0 && fold(countOf(further.length, "more slot"), () => slotList(status, further, campaign.key)));
  return html("section", { class: "card progress", "data-key": "progress" },
    html("div", { class: "badges" },
      html("h2", {}, progress.run > 1 ? `Progress of run ${progress.run} (${status.kind})` : "Progress"),
      status.pausing && badge("pausing", "warn"),
      gpus),
    progressFacts(status),
    html("div", { class: "halves" }, running, latestFailures(status)));
}

registerPanel(drawProgress);
