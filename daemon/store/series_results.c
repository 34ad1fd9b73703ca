#include "daemon/store/series_results.h"

#include "daemon/store/sql.h"

struct night_row *store_night_rows(struct store *store, const char *series, size_t *count)
{
	SCOPED(cursor) struct cursor rows =
		sql_query(store,
			  "SELECT campaign, changes, began, is_removed, is_baseline, changes != judged_changes, marks "
			  "FROM night WHERE series = ? ORDER BY campaign",
			  series);
	struct night_row *nights = NULL;

	*count = 0;
	for (struct night_row night; sql_next(&rows, &night.campaign, &night.changes, &night.began, &night.is_removed,
					      &night.is_baseline, &night.is_due, &night.marks);)
		*ARRAY_PUSH(nights, *count) = night;
	return nights;
}

struct acceptance_row *store_acceptances(struct store *store, const char *series, size_t *count)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store, "SELECT night, time, reason, tests FROM acceptance WHERE series = ? ORDER BY night, id", series);
	struct acceptance_row *acceptances = NULL;

	*count = 0;
	for (struct acceptance_row row; sql_next(&rows, &row.night, &row.time, &row.reason, &row.tests);)
		*ARRAY_PUSH(acceptances, *count) = row;
	return acceptances;
}

void store_each_series_test(struct store *store, const char *series,
			    void (*visit)(void *context, const struct series_test_row *row), void *context)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store, "SELECT nodeid, digest, is_outside FROM series_test WHERE series = ? ORDER BY number", series);

	for (struct series_test_row row; sql_next(&rows, &row.nodeid, &row.digest, &row.is_outside);)
		visit(context, &row);
}

void store_add_series_test(struct store *store, const char *series, long number, const struct series_test_row *row)
{
	sql_write(store, "INSERT INTO series_test VALUES (?, ?, ?, ?, ?)", series, number, row->nodeid, row->digest,
		  row->is_outside);
}

char *store_series_of_night(struct store *store, long campaign)
{
	return sql_string(store, "SELECT series FROM night WHERE campaign = ?", campaign);
}

cJSON *store_night_signatures(struct store *store, long campaign)
{
	return sql_json(store, "SELECT signatures FROM night WHERE campaign = ?", campaign);
}

cJSON *store_night_commits(struct store *store, long campaign)
{
	return sql_json(store, "SELECT commits FROM night WHERE campaign = ?", campaign);
}

void store_put_night(struct store *store, const char *series, const struct night_row *night, const char *signatures)
{
	/* A night that was removed before it was first judged has lost its row, and gets it back as a removed one. */
	sql_write(
		store,
		"INSERT INTO night (campaign, series, began, is_removed, is_baseline, marks, signatures) "
		"VALUES (?1, ?2, ?3, 1, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET is_baseline = ?4, marks = ?5, signatures = ?6",
		night->campaign, series, night->began, night->is_baseline, night->marks, signatures);
	/* Signatures are dropped from the nights before the baseline of the oldest night that is left, since nothing
	 * will be compared with those again. */
	sql_write(store,
		  "UPDATE night SET signatures = NULL WHERE series = ?1 AND signatures IS NOT NULL AND campaign < "
		  "(SELECT max(campaign) FROM night WHERE series = ?1 AND is_baseline AND campaign < "
		  "(SELECT min(campaign) FROM night WHERE series = ?1 AND NOT is_removed))",
		  series);
}

void store_set_night_judged(struct store *store, long campaign, long changes, long regressions, long red_since)
{
	sql_write(
		store,
		"UPDATE night SET judged_changes = ?2, regressions = ?3, red_since = nullif(?4, 0) WHERE campaign = ?1",
		campaign, changes, regressions, red_since);
	/* Only the next night is marked as due, since judging it will mark the one after it. */
	sql_write(
		store,
		"UPDATE night SET changes = changes + 1 WHERE campaign = (SELECT min(campaign) FROM night "
		"WHERE series = (SELECT series FROM night WHERE campaign = ?1) AND campaign > ?1 AND marks IS NOT NULL)",
		campaign);
}

void store_mark_night_due(struct store *store, long campaign)
{
	sql_write(store, "UPDATE night SET changes = changes + 1 WHERE campaign = ?", campaign);
}

void store_add_acceptance(struct store *store, const char *series, const struct acceptance_row *acceptance)
{
	sql_write(store, "INSERT INTO acceptance (series, night, time, reason, tests) VALUES (?, ?, ?, ?, ?)", series,
		  acceptance->night, acceptance->time, acceptance->reason, acceptance->tests);
	store_mark_night_due(store, acceptance->night);
}

long store_night_to_judge(struct store *store, long campaign)
{
	return sql_long(store,
			"SELECT campaign FROM night INDEXED BY night_to_judge WHERE changes != judged_changes "
			"AND (?1 = 0 OR series = (SELECT series FROM night WHERE campaign = ?1)) "
			"AND NOT EXISTS (SELECT 1 FROM campaign WHERE id = night.campaign AND stale_run IS NOT NULL) "
			"ORDER BY campaign",
			campaign);
}

long store_newest_night_at_rest(struct store *store, const char *series)
{
	return sql_long(
		store,
		"SELECT campaign FROM night WHERE series = ? AND (is_removed OR EXISTS (SELECT 1 FROM run WHERE "
		"run.campaign = night.campaign AND number = 1 AND state IN ('halted', 'completed', 'cancelled'))) "
		"ORDER BY campaign DESC",
		series);
}

cJSON *store_series_standing(struct store *store, const char *series)
{
	return sql_row(
		store,
		"SELECT regressions, red_since, (SELECT began FROM night first WHERE first.campaign = night.red_since) "
		"AS 'red_since_time:time' FROM night WHERE campaign = ?",
		store_newest_night_at_rest(store, series));
}
