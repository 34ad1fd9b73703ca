#include "daemon/store/reruns.h"

#include "daemon/store/runs.h"
#include "daemon/store/sql.h"

cJSON *store_tests_changed_by(struct store *store, struct scope run)
{
	/* As in the latest view, `missed` does not take the place of a real verdict. */
	return sql_rows(
		store,
		"SELECT r.node, b.run AS before FROM result r LEFT JOIN result b ON b.campaign = ?1 AND b.node = r.node AND b.run = "
		"(SELECT number FROM run CROSS JOIN result e ON e.campaign = ?1 AND e.run = number AND e.node = r.node "
		"WHERE run.campaign = ?1 AND number < ?2 AND invalid_reason IS NULL AND kind IN " COUNTING_KINDS " "
		"AND e.attempt IS NOT NULL ORDER BY e.outcome = 'missed', number DESC) "
		"WHERE r.campaign = ?1 AND r.run = ?2 AND r.attempt IS NOT NULL "
		"AND (r.outcome != 'missed' OR coalesce(b.outcome, 'missed') = 'missed') "
		"AND (r.outcome != b.outcome OR r.outcome NOT IN ('passed', 'skipped', 'xfailed')) ORDER BY r.node",
		run);
}
