// What a view may ask a source, and what it gets back. daemon/report/page_*.c make these answers.
// A time is RFC 3339 text unless it is a number, which is seconds since the epoch. All text is plain, but for the HTML
// of a note. It may hold control characters.
"use strict";

/**
 * @typedef {object} Source
 * @property {boolean} isLive
 * @property {<Q extends Query>(query: Q) => Promise<Answers[Q["ask"]]>} ask It rejects with an Error whose message can
 *   be shown, as for a test that the campaign lacks.
 */

/**
 * `campaign` is the `key` of a Campaign. A list gives `limit` rows (50 unless told, at most 500) after `offset`.
 * A row matches `words` if it has each of them, in any letter case. A filter that is "" is no filter.
 * @typedef {{words?: string, offset?: number, limit?: number}} Paging
 * @typedef {{ask: "clusters", campaign: string, only?: string} & Paging} ClustersQuery `only` is "new" or "unowned".
 * @typedef {{ask: "tests", campaign: string, outcome?: string, file?: string, cluster?: string} & Paging} TestsQuery
 *   `outcome` is an Outcome, or all, unresolved (provisional failures included), flaky or new. `cluster` is a
 *   signature.
 * @typedef {{ask: "campaigns"} | {ask: "parity"} | ClustersQuery | TestsQuery
 *   | {ask: "cluster", campaign: string, signature: string}
 *   | {ask: "test", campaign: string, test: string}
 *   | {ask: "overview" | "files" | "series" | "reruns" | "runs" | "report", campaign: string}} Query
 */

/**
 * @typedef {object} Answers
 * @property {CampaignList} campaigns
 * @property {Overview} overview
 * @property {Page<ClusterRow>} clusters New ones come first, and then the largest.
 * @property {Cluster} cluster Its tests are asked for with `tests`.
 * @property {Page<TestRow>} tests New failures come first, then other failures, and then the rest in manifest order.
 * @property {Test} test
 * @property {{files: {file: string, total: number, unresolved: number}[]}} files
 * @property {{series: Series | null}} series
 * @property {Reruns} reruns
 * @property {{runs: Run[]}} runs
 * @property {{blocks: Block[]}} report What no other answer has: suites, skips, corrections, runs and so on.
 * @property {Parity} parity Only the file of `compare --parity` has it.
 */

/**
 * @template Row
 * @typedef {{rows: Row[], offset: number, matches: number, total: number}} Page `total` is without any filter.
 */

/**
 * @typedef {"passed" | "skipped" | "xfailed" | "failed" | "error" | "timedout" | "missed" | "pending" | "excluded"
 *   | "not_run"} Outcome
 * @typedef {Partial<Record<Outcome, number>>} Counts It has the verdicts and `not_run`.
 * @typedef {"new" | "changed" | "known" | null} Change Of a failure, against the baseline; null if there is none.
 */

/**
 * @typedef {object} CampaignList
 * @property {Campaign[]} campaigns Live, the newest is first. A file has them in the order of the command.
 * @property {boolean} has_parity The file is that of `compare --parity`, and has no campaigns.
 * @property {string} written When this answer was made.
 *
 * @typedef {object} Campaign
 * @property {string} key "12", or "12:2" for one run of it.
 * @property {number} id
 * @property {string | null} name Its own, or else that of its series.
 * @property {string | null} series
 * @property {string} state
 * @property {number} runs How many it has.
 * @property {string} submitted
 * @property {string | null} finished
 * @property {number} total
 * @property {number} pending
 * @property {Counts} counts
 */

/**
 * @typedef {object} OverviewFacts
 * @property {string} classification It follows "This campaign has" if it is complete, or else "This campaign is".
 * @property {boolean} complete
 * @property {string | null} unfinished Why results are missing.
 * @property {string | null} detail Why it waits, or has halted.
 * @property {number} excluded
 * @property {number} flaky
 * @property {number} unresolved
 * @property {number} provisional Tests that have failed, and have no verdict yet.
 * @property {number} corrections
 * @property {News | null} news It is null if there is no baseline.
 * @property {Page<ClusterRow>} clusters The first 10.
 * @property {{text: string, command: string}[]} steps What to do next.
 * @property {string[]} warnings
 * @property {{run?: number, message: string, traceback?: string, files?: string[]}[]} session_failures
 * @property {Note[]} notes Those on the campaign or a run, and those on a signature that no test has any more.
 * @property {string | null} left_out A sentence, if the file lacks the details of some failures.
 * @typedef {Campaign & OverviewFacts} Overview
 *
 * @typedef {object} News
 * @property {string} against Such as "campaign 11", or a file's path.
 * @property {number} new
 * @property {number} changed They fail in another way.
 * @property {number} known
 * @property {number} fixed
 * @property {number | null} lost They passed, and are skipped or gone. It is null if they were not counted.
 * @property {TestRow[]} tests The first 10 of the new and the changed.
 */

/**
 * @typedef {object} ClusterRow
 * @property {string} signature
 * @property {number} count
 * @property {number} provisional How many of those have no verdict yet.
 * @property {number} new How many of those are new or changed.
 * @property {string} excerpt One line of a real message.
 * @property {string} example A test's id.
 * @property {string | null} gpu_fault
 * @property {string | null} owner
 * @property {string | null} confidence
 * @property {string | null} finding What a diagnosis or a search for culprits found, in a sentence.
 * @property {number} note_count
 *
 * @typedef {object} ClusterFacts
 * @property {Finding[]} findings
 * @property {{summary: string, count: number, run: string}[]} culprits
 * @property {Note[]} notes
 * @property {{text: string, command: string}[]} steps
 * @typedef {ClusterRow & ClusterFacts} Cluster For a traceback and a repro, ask for the test in `example`.
 *
 * @typedef {{finding: string | null, summary: string | null, points_to: string | null, rerun: string | null,
 *   run: number}} Finding `rerun` is a command.
 *
 * @typedef {object} Note
 * @property {string} html cmark-gfm has made it from the user's Markdown, and it is safe.
 * @property {string} time
 * @property {number} campaign
 * @property {boolean} seen_before It is from another campaign.
 * @property {boolean} earlier It is on the `signature` that some of these tests had before a rerun.
 * @property {number | null} run
 * @property {string | null} nodeid
 * @property {string | null} signature
 * @property {string | null} owner
 * @property {string | null} confidence
 * @property {string | null} link It is as the user typed it, so its scheme must be checked.
 */

/**
 * @typedef {object} TestRow
 * @property {string} nodeid
 * @property {string} file
 * @property {Outcome} outcome That of the failure, if it is provisional.
 * @property {boolean} provisional
 * @property {boolean} flaky
 * @property {number | null} duration
 * @property {string} message Its first 2,000 bytes.
 * @property {string | null} signature Only a failure has one.
 * @property {Change} change
 *
 * @typedef {object} TestFacts
 * @property {Attempt[]} attempts Oldest first.
 * @property {string | null} repro
 * @property {{campaign: number, name: string | null, outcome: Outcome, flaky: boolean, time: string | null,
 *   duration: number | null}[]} history Its outcome in the last 30 campaigns that have it, newest first.
 * @property {Note[]} notes Those on the test and on its cluster.
 * @property {{was: Outcome, outcome: Outcome, time: string, reason: string}[]} corrections
 * @property {string | null} left_out A sentence, if the file has only the test's row.
 * @typedef {TestRow & TestFacts} Test
 *
 * @typedef {object} Attempt
 * @property {number} run
 * @property {Outcome | "interrupted" | "void"} outcome The last two do not count.
 * @property {string | null} cause
 * @property {string | null} message
 * @property {string} traceback After a crash or a timeout, it has the stacks.
 * @property {string} output
 * @property {string | null} gpu_fault
 * @property {string | null} started
 * @property {number | null} duration
 * @property {string | null} slot
 * @property {string | null} host
 */

/**
 * @typedef {object} Run It also has the rest of an entry of `runs` in the JSON report.
 * @property {number} run
 * @property {string} kind
 * @property {string} state
 * @property {string} command
 * @property {string} created
 * @property {string | null} finished
 * @property {number} total
 * @property {number} pending
 * @property {Counts} counts
 * @property {{began: string, ended: string, ended_by: string | null}[]} stretches When it was active.
 * @property {{slot: string, host: string | null, suite: string, started: number, ended: number | null}[]} batches
 * @property {{time: number, done: number}[]} progress
 * @property {{done: number, finish: {fast: string, point: string, conservative: string}}[]} forecasts
 * @property {{failed: {time: string, detail?: string, message?: string}[]}} health
 * @property {{time: string, detail?: string, message?: string}[]} trips
 */

/**
 * blocks.h describes these. In their text, \x01 and \x02 enclose code. That of a "markdown" block is safe HTML.
 * @typedef {object} Block
 * @property {"heading" | "text" | "item" | "code" | "markdown" | "fold" | "table"} type
 * @property {string} text
 * @property {number} [level]
 * @property {boolean} [strong]
 * @property {Block[]} [blocks]
 * @property {string[]} [columns] The title of a column of numbers starts with "#".
 * @property {string[][]} [rows]
 * @property {boolean} [total]
 * @property {string} [name]
 */

/**
 * @typedef {{outcome: Outcome, message: string | null}} Side
 * @typedef {{nodeid: string, a: Side | null, b: Side | null}} TestPair A side is null if it lacks the test.
 *
 * @typedef {object} Series
 * @property {string} name
 * @property {number | null} baseline The night that this one is compared with.
 * @property {Record<"new" | "changed" | "lost" | "fixed" | "still_failing", number>} counts
 * @property {SeriesNight[]} nights Oldest first. The last is this campaign.
 * @property {SeriesTest[]} tests The new come first.
 * @property {number} more How many further tests are left out.
 * @typedef {{campaign: number, time: string, is_removed: boolean, total: number, failing: number, new: number,
 *   fixed: number}} SeriesNight
 * @typedef {object} SeriesTest
 * @property {string} nodeid
 * @property {"new" | "changed" | "lost" | "fixed" | "still_failing" | "earlier"} kind The last has changed on an
 *   earlier night.
 * @property {string | null} message
 * @property {boolean} is_outside It stands for a failure outside the tests.
 * @property {boolean} is_accepted
 * @property {string | null} since When it began to fail.
 * @property {(Outcome | null)[]} outcomes One for each of `nights`.
 *
 * @typedef {object} Reruns
 * @property {Rerun[]} reruns
 * @typedef {{run: number, differences: string, fixed: TestPair[], regressed: TestPair[], changed: TestPair[],
 *   now_skipped: TestPair[], still_failing: number}} Rerun
 *   Side a is before the rerun, and b is in it. `differences` says how its settings differed from those of run 1.
 *
 * @typedef {object} Parity
 * @property {string} a Such as "campaign 3 cuda".
 * @property {string} b
 * @property {number} compared
 * @property {string[]} incomplete
 * @property {{key: string, title: string, tests: TestPair[]}[]} kinds A test can be of two kinds.
 */
