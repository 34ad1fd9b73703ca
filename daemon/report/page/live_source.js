// The source of the live page. It asks `campaign web`, draws the view again each second, and says when it cannot.

const REFRESH_MS = 1000;
const LATE_AFTER_MS = 10000;
// The server gives up on the daemon after a minute. A tunnel that has died silently gives no answer at all.
const GIVE_UP_AFTER_MS = 70000;
// An answer is used again for this many times as long as it took, so an open page takes little from the tests.
const REUSE_FACTOR = 10;
const LONGEST_REUSE_MS = 30000;
const SERVER_GONE = "This page cannot reach 'campaign web'. It may have ended, or the tunnel to it may be down.";

/** How the requests since the start of the last refresh have gone. */
const liveContact = { hasAnswer: false, problem: "" };

/**
 * @param {string} method
 * @param {object} params
 * @returns {Promise<{ok: boolean, body: any}>}
 */
async function fetchFromServer(method, params) {
  const token = new URLSearchParams(location.search).get("token") ?? "";
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), GIVE_UP_AFTER_MS);
  try {
    const response = await fetch(`api/${method}?params=${encodeURIComponent(JSON.stringify(params))}`, {
      headers: { Authorization: `Bearer ${token}` },
      cache: "no-store",
      signal: controller.signal,
    });
    return { ok: response.ok, body: await response.json() };
  } catch {
    return { ok: false, body: { error: { kind: "server", message: SERVER_GONE } } };
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Calls a method of the daemon's socket.
 * @template {keyof DaemonAnswers} Method
 * @param {Method} method
 * @param {object} params
 * @returns {Promise<DaemonAnswers[Method]>}
 */
async function askDaemon(method, params = {}) {
  const { ok, body } = await fetchFromServer(method, params);
  if (!ok && body.error.kind !== "input") {
    liveContact.problem = body.error.message;
    throw new Error(body.error.message);
  }
  liveContact.hasAnswer = true;
  if (!ok) throw new Refusal(body.error.message);
  return body;
}

/** Draws the view again and again. A notice stays for as long as that fails, over what was last known. */
async function keepRefreshing() {
  let lastContact = Date.now() / 1000;
  /** @param {string} problem */
  const tell = (problem) => {
    const sentence = problem.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");
    showNotice(`${sentence} The page is from ${formatTime(lastContact)}, and keeps trying.`);
  };
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (document.hidden) continue;
    Object.assign(liveContact, { hasAnswer: false, problem: "" });
    const late = setTimeout(() => tell("The answer is late"), LATE_AFTER_MS);
    await redraw();
    clearTimeout(late);
    if (liveContact.problem) tell(liveContact.problem);
    else if (liveContact.hasAnswer) {
      lastContact = Date.now() / 1000;
      showNotice("");
    }
  }
}

/** @returns {Source} */
function liveSource() {
  /** @type {Map<string, {answer: any, expires: number}>} */
  const recent = new Map();
  keepRefreshing();
  return {
    isLive: true,
    async ask(query) {
      const key = JSON.stringify(query);
      const began = performance.now();
      for (const [other, { expires }] of recent) if (expires < began) recent.delete(other);
      if (recent.has(key)) return recent.get(key)?.answer;
      const answer = await askDaemon("page", query);
      const now = performance.now();
      recent.set(key, { answer, expires: now + Math.min(REUSE_FACTOR * (now - began), LONGEST_REUSE_MS) });
      return answer;
    },
  };
}
