#include "daemon/store/view.h"

#include "daemon/store/annotations.h"
#include "daemon/store/runs.h"
#include "daemon/store/sql.h"

enum { ROWS_IN_A_STEP = 4000, FEWEST_NODES_IN_A_STEP = 50 };

/* The tests of one step are those whose keys are above `after` and not above `last`. */
struct span {
	long campaign, after, last;
};

void store_mark_view_stale(struct store *store, struct scope scope)
{
	if (store_view_is_stale(store, scope.campaign))
		scope.run = LATEST_VIEW;
	else
		sql_write(
			store,
			"INSERT INTO tally SELECT campaign, ?2, outcome, nodes, flaky FROM tally WHERE campaign = ?1 AND run = 0",
			scope.campaign, (int)VIEW_BEFORE);
	sql_write(store, "UPDATE campaign SET stale_run = ?2, fresh_until = 0 WHERE id = ?1", scope);
}

bool store_view_is_stale(struct store *store, long campaign)
{
	return campaign && sql_long(store, "SELECT stale_run IS NOT NULL FROM campaign WHERE id = ?", campaign);
}

#define IN_SPAN " campaign = ?1 AND node > ?2 AND node <= ?3 "

static void overlay_run(struct store *store, struct span span, long run)
{
	sql_write(
		store,
		"INSERT INTO result (campaign, run, node, outcome, flaky, attempt, attempts, source, decided, cause, message) "
		"SELECT campaign, 0, node, outcome, flaky, attempt, attempts, source, "
		"iif(lease IS NULL, decided, NULL), cause, message FROM result WHERE" IN_SPAN "AND run = ?4 "
		"ON CONFLICT DO UPDATE SET (outcome, flaky, attempt, attempts, source, decided, cause, message) = (excluded.outcome, "
		"excluded.flaky, excluded.attempt, excluded.attempts, excluded.source, excluded.decided, excluded.cause, excluded.message) "
		"WHERE iif(excluded.outcome = 'not_run', outcome = 'pending', "
		"excluded.attempt IS NOT NULL AND overlay_replaces(outcome, excluded.outcome))",
		span.campaign, span.after, span.last, run);
}

static void rebuild(struct store *store, struct span span)
{
	sql_write(
		store,
		"UPDATE tally SET nodes = nodes - gone, flaky = flaky - gone_flaky FROM (SELECT outcome AS kind, count(*) AS gone, "
		"sum(flaky) AS gone_flaky FROM result WHERE" IN_SPAN
		"AND run = 0 GROUP BY 1) WHERE campaign = ?1 AND run = 0 AND outcome = kind",
		span.campaign, span.after, span.last);
	sql_write(store, "DELETE FROM result WHERE" IN_SPAN "AND run = 0", span.campaign, span.after, span.last);
	/* The view has all tests of run 1, even if that run has been declared invalid. */
	sql_write(store,
		  "INSERT INTO result (campaign, run, node, outcome, cause, message) SELECT campaign, 0, node, "
		  "iif(outcome = 'excluded', outcome, 'pending'), cause, message FROM result WHERE" IN_SPAN
		  "AND run = 1",
		  span.campaign, span.after, span.last);
	SCOPED(json) cJSON *runs = sql_rows(store,
					    "SELECT number FROM run WHERE campaign = ? AND invalid_reason IS NULL "
					    "AND kind IN " COUNTING_KINDS " ORDER BY number",
					    span.campaign);

	JSON_EACH(counted, runs)
		overlay_run(store, span, json_int(counted, "number", 0));
	SCOPED(json) cJSON *corrections =
		sql_rows(store,
			 "SELECT c.id FROM correction c CROSS JOIN result r USING (campaign, node) "
			 "WHERE" IN_SPAN
			 "AND r.run = 0 AND (c.time > coalesce(r.decided, 0) OR r.outcome = 'missed') ORDER BY c.id",
			 span.campaign, span.after, span.last);

	JSON_EACH(correction, corrections)
		store_apply_correction(store, json_int(correction, "id", 0));
}

bool store_refresh_some(struct store *store, long campaign)
{
	SCOPED(json) cJSON *row = sql_row(
		store,
		"SELECT stale_run, fresh_until, (SELECT count(*) FROM run WHERE campaign = ?1) AS runs FROM campaign WHERE id = ?1",
		campaign);
	long run = json_int(row, "stale_run", LATEST_VIEW), after = json_int(row, "fresh_until", 0);

	if (!json_get(row, "stale_run"))
		return false;
	long last = sql_long(
		store,
		"SELECT min((SELECT node FROM result WHERE campaign = ?1 AND run = number AND node > ?3 ORDER BY node LIMIT 1 OFFSET ?4)) "
		"FROM run WHERE campaign = ?1 AND ?2 IN (0, number)",
		campaign, run, after,
		FEWEST_NODES_IN_A_STEP + ROWS_IN_A_STEP / (2 + (run ? 1 : json_int(row, "runs", 1))));
	struct span span = { .campaign = campaign, .after = after, .last = last ? last : INT64_MAX };

	if (run)
		overlay_run(store, span, run);
	else
		rebuild(store, span);
	sql_write(store,
		  "UPDATE campaign SET fresh_until = nullif(?2, 0), stale_run = iif(?2, stale_run, NULL) WHERE id = ?1",
		  campaign, last);
	if (!last)
		sql_write(store, "DELETE FROM tally WHERE campaign = ? AND run = ?", campaign, (int)VIEW_BEFORE);
	return last && !store->failure;
}

void store_set_staged_run(struct store *store, long campaign, int run)
{
	sql_write(store, "UPDATE campaign SET staged_run = nullif(?2, 0) WHERE id = ?1", campaign, run);
}

int store_staged_run(struct store *store, long campaign)
{
	return (int)sql_long(store, "SELECT staged_run FROM campaign WHERE id = ?", campaign);
}

bool store_unstage_some(struct store *store, long campaign)
{
#define SOME_STAGED "(SELECT node FROM result WHERE campaign = ?1 AND run = ?2 ORDER BY node LIMIT 100)"
	struct scope staged = { .campaign = campaign, .run = store_staged_run(store, campaign) };

	if (!staged.run)
		return false;
	sql_write(store, "DELETE FROM attempt WHERE run = ?2 AND node IN " SOME_STAGED, staged);
	sql_write(
		store,
		"DELETE FROM node WHERE id IN " SOME_STAGED " AND NOT EXISTS "
		"(SELECT 1 FROM run CROSS JOIN result r ON r.campaign = ?1 AND r.run = number AND r.node = node.id WHERE run.campaign = ?1)",
		staged);
	if (sql_write(store, "DELETE FROM result WHERE campaign = ?1 AND run = ?2 AND node IN " SOME_STAGED, staged))
		return true;
	sql_write(store, "DELETE FROM tally WHERE campaign = ? AND run = ?", staged);
	store_set_staged_run(store, campaign, 0);
	return false;
}

bool store_thin_some(struct store *store, long campaign, long *after)
{
#define UNEVENTFUL                                                                                                     \
	" FROM event WHERE campaign = ?1 AND seq > ?2 AND seq <= ?3 AND node IS NOT NULL AND NOT EXISTS "              \
	"(SELECT 1 FROM attempt a WHERE a.node = event.node AND a.outcome NOT IN ('passed', 'skipped', 'xfailed'))"
	long last = sql_long(
		store,
		"SELECT max(seq) FROM (SELECT seq FROM event WHERE campaign = ? AND seq > ? ORDER BY seq LIMIT 300)",
		campaign, *after);

	sql_write(store,
		  "UPDATE attempt SET output = NULL WHERE output IS NOT NULL AND node IN (SELECT node" UNEVENTFUL ")",
		  campaign, *after, last);
	sql_write(store, "DELETE" UNEVENTFUL, campaign, *after, last);
	if (!last)
		sql_write(store, "UPDATE campaign SET is_thinned = 1 WHERE id = ?", campaign);
	*after = last;
	return last && !store->failure;
}

cJSON *store_changing_campaigns(struct store *store)
{
	return sql_rows(store, "SELECT id, stale_run IS NOT NULL AS 'is_stale:bool', staged_run FROM campaign "
			       "WHERE stale_run IS NOT NULL OR staged_run IS NOT NULL");
}

cJSON *store_night_to_thin(struct store *store, int newer)
{
	return sql_row(
		store,
		"SELECT id, (SELECT max(number) FROM run WHERE campaign = c.id) AS runs FROM campaign c WHERE NOT is_thinned "
		"AND series IS NOT NULL AND (SELECT count(*) FROM campaign WHERE series = c.series AND id > c.id) >= ? "
		"AND NOT EXISTS (SELECT 1 FROM run WHERE campaign = c.id AND finished IS NULL)",
		newer);
}
