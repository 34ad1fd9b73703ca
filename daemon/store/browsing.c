#include "daemon/store/browsing.h"

#include "daemon/store/sql.h"

/* Most tests pass and have no message, so their attempts, which hold their output, are not read. */
void store_skim_results(struct store *store, struct scope scope, result_visitor *visit, void *context)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store,
		"SELECT r.node, n.suite, n.nodeid, r.outcome, r.flaky, coalesce(r.message, "
		"iif(r.outcome IN ('passed', 'pending'), NULL, (SELECT message FROM attempt WHERE id = r.attempt))) "
		"FROM result r CROSS JOIN node n ON n.id = r.node WHERE r.campaign = ? AND r.run = ? ORDER BY r.node",
		scope);
	struct result_row row = { .duration = NAN, .decided = NAN };
	bool goes_on = true;

	while (goes_on && sql_next(&rows, &row.node, &row.suite, &row.nodeid, &row.outcome, &row.flaky, &row.message))
		goes_on = visit(context, &row);
}

cJSON *store_attempts_so_far(struct store *store, struct scope scope, long node)
{
	return sql_rows(store,
			"SELECT run, outcome, cause, message, coalesce(traceback, '') AS traceback, "
			"coalesce(output, '') AS output, started AS 'started:time', duration, slot, host FROM attempt "
			"WHERE node = ?3 AND ?2 IN (0, run) AND run > 0 AND (settled OR outcome" FAILED ") "
			"AND run IS NOT (SELECT staged_run FROM campaign WHERE id = ?1) ORDER BY id",
			scope, node);
}

cJSON *store_suite_totals(struct store *store, struct scope scope)
{
	return sql_rows(store,
			"SELECT path AS file, total, unresolved FROM "
			"(SELECT n.suite, count(*) AS total, sum(r.outcome" UNRESOLVED ") AS unresolved "
			"FROM result r CROSS JOIN node n ON n.id = r.node WHERE r.campaign = ? AND r.run = ? "
			"GROUP BY n.suite) counted JOIN suite ON suite.id = counted.suite ORDER BY suite.id",
			scope);
}
