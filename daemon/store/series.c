#include "daemon/store/series.h"

#include "daemon/store/sql.h"

/* A night whose preparation failed has no fingerprint, and has tested nothing. */
#define IS_BASELINE                                                                                                    \
	"(state = 'completed' AND invalid_reason IS NULL AND "                                                         \
	"EXISTS (SELECT 1 FROM document d WHERE d.campaign = id AND d.run = 1 AND d.name = 'fingerprint'))"

void store_place_campaign(struct store *store, long campaign, const char *series, double planned_at)
{
	sql_write(store, "UPDATE campaign SET series = ?2, planned_at = nullif(?3, 0) WHERE id = ?1", campaign, series,
		  planned_at);
}

void store_forget_plan(struct store *store, long campaign)
{
	sql_write(store, "DELETE FROM run WHERE campaign = ?", campaign);
}

cJSON *store_planned_campaigns(struct store *store)
{
	return sql_rows(store, "SELECT id, planned_at FROM campaign WHERE planned_at IS NOT NULL ORDER BY id");
}

cJSON *store_nights(struct store *store, const char *series)
{
	return sql_rows(
		store,
		"SELECT id, run.created, state, " IS_BASELINE " AS 'is_baseline:bool', "
		"(SELECT iif(count(finished) = count(*) AND staged_run IS NULL, max(finished), NULL) FROM run WHERE campaign = id) AS finished "
		"FROM campaign JOIN run ON campaign = id AND number = 1 WHERE series = ? ORDER BY id",
		series);
}

long store_previous_night(struct store *store, long campaign)
{
	return sql_long(store,
			"SELECT id FROM campaign JOIN run ON campaign = id AND number = 1 "
			"WHERE series = (SELECT series FROM campaign WHERE id = ?1) AND id < ?1 AND " IS_BASELINE
			" ORDER BY id DESC",
			campaign);
}

cJSON *store_all_series(struct store *store)
{
	return sql_rows(
		store,
		"SELECT series AS name, count(id) AS nights, max(id) AS newest, options AS 'options:json', due_at "
		"FROM (SELECT series FROM campaign WHERE series IS NOT NULL UNION SELECT series FROM recurrence "
		"UNION SELECT series FROM (SELECT series, max(campaign), regressions FROM night GROUP BY series) WHERE regressions) "
		"LEFT JOIN campaign USING (series) LEFT JOIN recurrence USING (series) GROUP BY series ORDER BY series");
}

bool store_set_recurrence(struct store *store, const char *series, const cJSON *options, double due_at)
{
	return options ? sql_write(store, "INSERT OR REPLACE INTO recurrence VALUES (?, ?, ?)", series, options, due_at)
		       : sql_write(store, "DELETE FROM recurrence WHERE series = ?", series);
}
