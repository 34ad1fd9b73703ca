#include "daemon/store/unfinished.h"

#include "daemon/store/results.h"
#include "daemon/store/runs.h"
#include "daemon/store/sql.h"

enum { LATEST_SHOWN = 5 };

/* A result is read before its attempts. Most failures have their verdict, and the rows of their attempts are large. */
#define OF_THE_SCOPE                                                                                                   \
	" FROM (" TESTS_NOT_ALWAYS_PASSED ") suspect "                                                                 \
	"CROSS JOIN result r ON r.campaign = ?1 AND r.run = ?2 AND r.node = suspect.node "                             \
	"CROSS JOIN attempt p WHERE" IS_PROVISIONAL_FAILURE

cJSON *store_provisional_failures(struct store *store, struct scope scope)
{
	cJSON *failures = cJSON_CreateObject(), *latest = json_array_at(failures, "latest");
	long count = sql_long(
		store, "SELECT iif(" HAS_PENDING_TESTS ", (SELECT count(DISTINCT p.node)" OF_THE_SCOPE "), 0)", scope);

	json_set_int(failures, "count", count);
	if (!count)
		return failures;
	latest = sql_rows(store,
			  "SELECT nodeid," PROVISIONAL_OUTCOME "AS outcome, message "
			  "FROM attempt p JOIN node ON node.id = p.node WHERE p.id IN (SELECT min(p.id)" OF_THE_SCOPE
			  "GROUP BY p.node ORDER BY p.node DESC LIMIT ?3) ORDER BY p.node",
			  scope, (int)LATEST_SHOWN);
	JSON_EACH(failure, json_set(failures, "latest", latest)) {
		SCOPED(str) char *line = text_first_line(json_str(failure, "message"));

		json_set_str(failure, "message", line);
	}
	return failures;
}

char *store_why_verdicts_lack(struct store *store, struct scope scope, long provisional_failures)
{
	long pending = store_tally(store, scope).nodes[OUTCOME_PENDING];

	if (pending)
		return xasprintf("there is no verdict for %ld test%s", pending, plural(pending));
	if (provisional_failures)
		return xasprintf("%ld test%s failed in a rerun that gave no verdict", provisional_failures,
				 plural(provisional_failures));
	return NULL;
}

char *store_why_unfinished(struct store *store, struct scope scope, long provisional_failures)
{
	/* The latest view depends on each run that still adds to it, and on how the newest of them ended. */
	SCOPED(json) cJSON *run = sql_row(store,
					  "SELECT number, state FROM run WHERE campaign = ?1 AND iif(?2, number = ?2, "
					  "kind IN " COUNTING_KINDS " AND invalid_reason IS NULL) "
					  "ORDER BY finished IS NULL DESC, number DESC",
					  scope);
	enum run_state state = run ? run_state_parse(json_str(run, "state")) : RUN_COMPLETED;

	if (state == RUN_COMPLETED)
		return store_why_verdicts_lack(store, scope, provisional_failures);
	return xasprintf("run %ld %s %s", json_int(run, "number", 0), state == RUN_CANCELLED ? "was" : "is",
			 run_state_name(state));
}
