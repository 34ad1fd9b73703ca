// What the live page reads of the socket's public methods. docs/reference/socket.md describes them.

/**
 * @typedef {object} DaemonAnswers
 * @property {unknown} page
 * @property {LiveStatus} status
 * @property {Gpu[]} gpus
 * @property {{slots: {slot: string, nodeid: string | null, file: string | null, text: string | null}[]}} tail
 */

/**
 * @typedef {object} LiveStatus
 * @property {number} id
 * @property {string} state
 * @property {string} kind
 * @property {boolean} [pausing]
 * @property {{run: number, total: number, done: number}} progress Of the newest run.
 * @property {number} active_seconds
 * @property {{confidence: string, active_seconds: Forecast<number>, finish: Forecast<string | null>} | null} eta
 * @property {{open: boolean, next_boundary: string | null, time_limit: string | null}} schedule
 * @property {{builds: number, builds_left: number, tests: number, undecided: number}} [search] For culprits.
 * @property {LiveSlot[]} slots
 * @property {ActiveTest[]} active
 * @property {Gpu[]} gpus Those that it holds, or waits for.
 * @property {LiveFailure[] | null} failures The last few, oldest first.
 * @property {{count: number, latest: LiveFailure[]}} provisional_failures
 */

/**
 * @template T
 * @typedef {{fast: T, point: T, conservative: T}} Forecast
 */

/**
 * @typedef {{slot: string, host: string | null, doing: string, file: string | null}} LiveSlot
 * @typedef {{nodeid: string, outcome: Outcome, excerpt?: string | null, message?: string | null}} LiveFailure
 *
 * @typedef {object} ActiveTest
 * @property {string} slot
 * @property {string} nodeid
 * @property {number} seconds
 * @property {number | null} timeout
 * @property {number | null} usual_seconds
 * @property {number | null} cpu_percent
 * @property {number | null} quiet_seconds
 */

/**
 * @typedef {object} Gpu
 * @property {number | null} index It is null once the GPU has vanished.
 * @property {string | null} arch
 * @property {string | null} name
 * @property {string} bus
 * @property {"idle" | "running" | "busy" | "unhealthy"} state
 * @property {number | null} owner A campaign.
 * @property {number | null} memory In bytes.
 * @property {number | null} memory_used
 * @property {number | null} temperature
 * @property {boolean} mig
 * @property {string[]} silent Sensors that do not answer.
 * @property {string | null} problem Why it is fenced.
 * @property {{time: string, ok: boolean, detail: string | null} | null} last_check
 * @property {{time: string, detail: string}[]} faults
 * @property {{pid: number, user: string | null, command: string | null}[]} client_details
 * @property {{summary: string} | null} holder
 */
