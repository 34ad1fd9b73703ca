// Numbers, durations and times as people read them.

/** @param {number} count */
const formatCount = (count) => count.toLocaleString("en-US");

/**
 * Gives "1 test" or "2,048 tests".
 * @param {number} count
 * @param {string} noun
 */
const countOf = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} seconds */
function formatDuration(seconds) {
  if (seconds < 60) return `${+seconds.toFixed(2)}s`;
  if (seconds < 3600) return `${+(seconds / 60).toFixed(1)}m`;
  return seconds < 172800 ? `${+(seconds / 3600).toFixed(1)}h` : `${+(seconds / 86400).toFixed(1)}d`;
}

/**
 * Returns seconds since 1970.
 * @param {string | number} time In ISO 8601, or already in seconds.
 */
const epochOf = (time) => (typeof time === "number" ? time : Date.parse(time) / 1000);

/**
 * Gives "2026-12-31 07:35", in the reader's time zone.
 * @param {string | number} time
 */
function formatTime(time) {
  const date = new Date(1000 * epochOf(time));
  if (Number.isNaN(date.getTime())) return String(time);
  return new Date(date.getTime() - 60000 * date.getTimezoneOffset()).toISOString().slice(0, 16).replace("T", " ");
}

/** @param {string} outcome */
const outcomeInWords = (outcome) => (outcome === "timedout" ? "timed out" : outcome.replace(/_/g, " "));
