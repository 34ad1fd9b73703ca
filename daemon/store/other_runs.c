#include "daemon/store/other_runs.h"

#include "common/fs.h"
#include "daemon/store/sql.h"

cJSON *store_runs_that_passed(struct store *store, const char *nodeid, int most)
{
	return sql_rows(
		store,
		"SELECT run.campaign, run.number AS run FROM campaign c CROSS JOIN node n ON n.campaign = c.id AND n.nodeid = ? "
		"CROSS JOIN run ON run.campaign = c.id "
		"CROSS JOIN result r ON r.campaign = c.id AND r.run = run.number AND r.node = n.id "
		"WHERE r.outcome = 'passed' AND NOT r.flaky AND run.kind IN ('primary', 'rerun', 'diagnostic') "
		"AND run.invalid_reason IS NULL ORDER BY run.created DESC LIMIT ?",
		nodeid, most);
}

char *store_home(struct store *store)
{
	return path_absolute(sqlite3_db_filename(store->db, "main"), "..");
}
