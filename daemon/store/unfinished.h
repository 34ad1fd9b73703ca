/*
 * unfinished.h - what a run that has not finished leaves open.
 *
 * A test has a provisional failure when an attempt has failed and its run has given it no verdict, because a retry or a
 * GPU check is still to come, or was when the run stopped. It changes no outcome and no count.
 */
#pragma once

#include "daemon/store/store.h"

/* Returns their `count`, and as `latest` the `nodeid`, `outcome` and `message` of the last few in manifest order. */
cJSON *store_provisional_failures(struct store *store, struct scope scope);

/* Returns the reason why some results are missing, or NULL if none is. The caller frees it. */
char *store_why_unfinished(struct store *store, struct scope scope, long provisional_failures);

/* Does the same, but looks only at the tests, and not at the states of the runs. */
char *store_why_verdicts_lack(struct store *store, struct scope scope, long provisional_failures);

/* SQL for whether a run of the scope ?1, ?2 has a pending test, as a provisional failure needs. It is quick at any
 * size. */
#define HAS_PENDING_TESTS                                                                                              \
	"EXISTS (SELECT 1 FROM tally WHERE campaign = ?1 AND ?2 IN (0, run) AND run > 0 AND outcome = 'pending' AND nodes > 0)"

/*
 * SQL for the tests that may have a provisional failure in the scope ?1, ?2. It reads only the small index
 * attempt_not_passed, and only the campaign's own part of it, since a campaign's tests have neighbouring keys.
 */
#define TESTS_NOT_ALWAYS_PASSED                                                                                        \
	"SELECT DISTINCT node FROM attempt WHERE outcome NOT IN ('passed', 'skipped', 'xfailed') AND node BETWEEN "    \
	"(SELECT min(node) FROM result WHERE campaign = ?1 AND run = ?2) AND "                                         \
	"(SELECT max(node) FROM result WHERE campaign = ?1 AND run = ?2)"

/*
 * SQL for whether the attempt `p` is a provisional failure of the result `r`.
 *
 * A failure that was set aside for its circumstances has lost its outcome, and is known by its cause and its traceback.
 * In the latest view, a failure counts if its run is newer than the verdict that is shown, and no correction followed.
 * The first term is spelled as in the index attempt_not_passed, so that SQLite can use it.
 */
#define IS_PROVISIONAL_FAILURE                                                                                         \
	" p.outcome NOT IN ('passed', 'skipped', 'xfailed') AND p.node = r.node AND NOT p.inner "                      \
	"AND r.outcome IN ('pending', 'not_run', 'passed', 'skipped', 'xfailed') "                                     \
	"AND iif(r.run, p.run = r.run AND r.outcome = 'pending', p.run > coalesce(r.source, 0) "                       \
	"AND EXISTS (SELECT 1 FROM result own CROSS JOIN run ON run.campaign = own.campaign AND number = own.run "     \
	"WHERE own.campaign = r.campaign AND own.run = p.run AND own.node = p.node AND own.outcome = 'pending' "       \
	"AND kind IN " COUNTING_KINDS " AND invalid_reason IS NULL) "                                                  \
	"AND (r.cause IS NOT 'corrected' OR NOT EXISTS "                                                               \
	"(SELECT 1 FROM correction c WHERE c.node = p.node AND c.time > p.started))) "                                 \
	"AND (p.outcome" FAILED "OR (p.outcome IN ('void', 'interrupted') "                                            \
	"AND p.cause IN ('unchecked', 'company', 'used_process', 'gpu_fault') AND p.traceback != '' AND NOT EXISTS "   \
	"(SELECT 1 FROM attempt later WHERE later.node = p.node AND later.run = p.run AND later.id > p.id "            \
	"AND later.outcome NOT IN ('void', 'interrupted')))) "
#define PROVISIONAL_OUTCOME " iif(p.outcome" FAILED ", p.outcome, 'failed') "
