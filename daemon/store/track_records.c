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
