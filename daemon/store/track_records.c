#include "daemon/store/track_records.h"

#include "daemon/store/journal.h"
#include "daemon/store/sql.h"

struct track_record store_track_record(struct store *store, const char *setting, const char *nodeid)
{
	SCOPED(cursor) struct cursor rows =
		sql_query(store,
			  "SELECT verdicts, failures, waits, cut_after FROM track_record "
			  "WHERE setting IN (?1, '" SETTING_IMPORTED "') AND nodeid = ?2 ORDER BY setting != ?1",
			  setting, nodeid);
	struct track_record own = { 0 }, imported = { 0 };

	own.is_known = sql_next(&rows, &own.verdicts, &own.failures, &own.waits, &own.cut_after);
	/* A test that has only waited for its turn here may have run elsewhere. */
	if (own.is_known && !own.verdicts && sql_next(&rows, &imported.verdicts, &imported.failures)) {
		own.verdicts = imported.verdicts;
		own.failures = imported.failures;
	}
	return own;
}

bool store_remember_some_imported(struct store *store, struct scope run, bool with_durations, long *after)
{
#define RESULTS_AFTER " WHERE result.campaign = ?1 AND result.run = ?2 AND result.node > ?3 "
	long last = sql_long(store,
			     "SELECT max(node) FROM (SELECT node FROM result" RESULTS_AFTER "ORDER BY node LIMIT 200)",
			     run, *after);

	/* The trigger track_record_grows answers this. */
	sql_write(store, "UPDATE result SET outcome = outcome" RESULTS_AFTER "AND node <= ?4", run, *after, last);
	if (with_durations)
		sql_write(
			store,
			"INSERT OR REPLACE INTO duration SELECT '" SETTING_IMPORTED "', nodeid, a.duration FROM result "
			"CROSS JOIN node n ON n.id = result.node CROSS JOIN attempt a ON a.id = result.attempt" RESULTS_AFTER
			"AND result.node <= ?4 AND result.outcome != 'missed' AND a.duration BETWEEN 0 AND 365 * 86400",
			run, *after, last);
	*after = last;
	return last;
}
