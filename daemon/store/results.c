#include "daemon/store/results.h"

#include <math.h>

#include "daemon/store/runs.h"
#include "daemon/store/sql.h"
#include "daemon/store/view.h"

struct tally store_tally(struct store *store, struct scope scope)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store, "SELECT outcome, nodes, flaky FROM tally WHERE campaign = ? AND run = ?", scope.campaign,
		!scope.run && store_view_is_stale(store, scope.campaign) ? VIEW_BEFORE : scope.run);
	struct tally tally = { 0 };

	while (sql_next(&rows)) {
		enum outcome outcome = outcome_parse(sql_text(&rows, 0));

		if (outcome > OUTCOME_EXCLUDED)
			continue;
		tally.nodes[outcome] = sql_int(&rows, 1);
		tally.flaky += sql_int(&rows, 2);
		tally.total += outcome == OUTCOME_EXCLUDED ? 0 : tally.nodes[outcome];
	}
	return tally;
}

cJSON *tally_to_json(const struct tally *tally)
{
	cJSON *counts = cJSON_CreateObject();

	for (enum outcome outcome = 0; outcome_is_verdict(outcome); outcome++)
		json_set_int(counts, outcome_name(outcome), tally->nodes[outcome]);
	return counts;
}

long tally_unresolved(const struct tally *tally)
{
	return tally->nodes[OUTCOME_FAILED] + tally->nodes[OUTCOME_ERROR] + tally->nodes[OUTCOME_TIMEDOUT] +
	       tally->nodes[OUTCOME_MISSED];
}

void store_each_result(struct store *store, struct scope scope, long after, result_visitor *visit, void *context)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store,
		"SELECT r.node, n.suite, r.attempt, n.nodeid, coalesce(r.cause, a.cause), coalesce(r.message, a.message), "
		"iif(r.outcome" FAILED ", a.traceback, NULL), iif(r.outcome" FAILED
		", a.output, NULL), r.outcome, a.duration, "
		"iif(r.lease IS NULL, r.decided, NULL), r.attempts, coalesce(r.source, r.run), r.flaky, a.retry_waived "
		"FROM result r JOIN node n ON n.id = r.node LEFT JOIN attempt a ON a.id = r.attempt "
		"WHERE r.campaign = ? AND r.run = ? AND r.node > ? ORDER BY r.node",
		scope, after);

	while (sql_next(&rows) &&
	       visit(context,
		     &(struct result_row){ sql_int(&rows, 0), sql_int(&rows, 1), sql_int(&rows, 2), sql_text(&rows, 3),
					   sql_text(&rows, 4), sql_text(&rows, 5), sql_text(&rows, 6),
					   sql_text(&rows, 7), outcome_parse(sql_text(&rows, 8)),
					   sql_real(&rows, 9, NAN), sql_real(&rows, 10, NAN), (int)sql_int(&rows, 11),
					   (int)sql_int(&rows, 12), sql_int(&rows, 13), sql_int(&rows, 14) }))
		;
}

cJSON *result_to_json(const struct result_row *row)
{
	cJSON *result = cJSON_CreateObject();

	json_set_str(result, "nodeid", row->nodeid);
	json_set_str(result, "outcome", outcome_name(row->outcome));
	json_set_str(result, "cause", row->cause);
	json_set_str(result, "message", row->message);
	json_set_num(result, "duration", row->duration);
	json_set_int(result, "attempts", row->attempts);
	json_set_bool(result, "flaky", row->flaky);
	json_set_bool(result, "retry_waived", row->retry_waived);
	json_set_num(result, "run", row->run ? row->run : NAN);
	return result;
}

struct one_result {
	long node;
	cJSON *found;
};

static bool keep_if_wanted(void *context, const struct result_row *row)
{
	struct one_result *one = context;

	one->found = row->node == one->node ? result_to_json(row) : NULL;
	return false;
}

cJSON *store_result(struct store *store, struct scope scope, long node)
{
	struct one_result one = { node, NULL };

	store_each_result(store, scope, node - 1, keep_if_wanted, &one);
	return one.found;
}

cJSON *store_suites(struct store *store, long campaign)
{
	return sql_rows(store, "SELECT id, path, note FROM suite WHERE campaign = ? ORDER BY id", campaign);
}

cJSON *store_suite_for_program(struct store *store, long campaign, const char *name)
{
	return sql_row(store,
		       "SELECT path FROM suite WHERE campaign = ?1 AND (substr(path, -1 - length(?2)) = '/' || ?2 "
		       "OR (SELECT count(*) FROM suite WHERE campaign = ?1) = 1)",
		       campaign, name);
}

#define ATTEMPT_COLUMNS                                                                                                    \
	"a.run, a.outcome, a.cause, a.message, coalesce(a.traceback, '') AS traceback, coalesce(a.output, '') AS output, " \
	"a.started AS 'started:time', a.duration, a.timeout, a.inner AS 'inner:bool', a.slot, a.host, a.batch, a.id"

cJSON *store_attempts(struct store *store, struct scope scope, long node)
{
	return sql_rows(store,
			"SELECT " ATTEMPT_COLUMNS
			" FROM attempt a WHERE node = ?3 AND ?2 IN (0, run) AND run > 0 AND settled "
			"AND run IS NOT (SELECT staged_run FROM campaign WHERE id = ?1) ORDER BY id",
			scope, node);
}

void store_each_attempt(struct store *store, struct scope run, void (*visit)(void *context, const cJSON *attempt),
			void *context)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store,
		"SELECT nodeid, " ATTEMPT_COLUMNS " FROM attempt a JOIN node n ON n.id = a.node WHERE a.id IN "
		"(SELECT attempt.id FROM node JOIN attempt ON attempt.node = node.id WHERE campaign = ? AND run = ? AND settled) ORDER BY a.id",
		run);

	while (sql_next(&rows)) {
		SCOPED(json) cJSON *attempt = sql_object(&rows);

		visit(context, attempt);
	}
}

void store_predecessors(struct store *store, struct scope run, long attempt, struct strv *nodeids)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store,
		"SELECT n.nodeid FROM attempt victim "
		"JOIN node n ON n.campaign = ?1 AND n.id != victim.node JOIN attempt a ON a.node = n.id "
		"WHERE victim.id = ?3 AND a.run = ?2 AND a.batch = victim.batch AND a.id < victim.id AND a.outcome != 'missed' "
		"GROUP BY n.id ORDER BY min(a.id)",
		run, attempt);

	while (sql_next(&rows))
		strv_push(nodeids, sql_text(&rows, 0));
}

cJSON *store_failure_in_company(struct store *store, struct scope scope, long node)
{
	/* Attempts of parallel slots interleave, so a predecessor is near in id but need not be adjacent. */
	return sql_row(
		store,
		"SELECT a.id, a.run FROM attempt a JOIN run r ON r.campaign = ?1 AND r.number = a.run "
		"WHERE a.node = ?3 AND ?2 IN (0, a.run) AND r.kind NOT IN ('bisect', 'diagnosis', 'trial') AND a.settled AND a.outcome" FAILED
		"AND EXISTS (SELECT 1 FROM attempt b WHERE b.id BETWEEN a.id - 20000 AND a.id - 1 AND b.batch = a.batch "
		"AND b.node != a.node ORDER BY b.id DESC) ORDER BY a.id DESC",
		scope, node);
}

cJSON *store_node_history(struct store *store, const char *nodeid)
{
	return sql_rows(
		store,
		"SELECT c.id AS campaign, c.name, r.outcome, r.flaky AS 'flaky:bool', r.decided AS 'time:time', a.duration "
		"FROM campaign c CROSS JOIN node n ON n.campaign = c.id AND n.nodeid = ? "
		"JOIN result r ON r.campaign = c.id AND r.run = 0 AND r.node = n.id LEFT JOIN attempt a ON a.id = r.attempt "
		"WHERE r.outcome != 'pending' ORDER BY c.id DESC",
		nodeid);
}

cJSON *store_repeat_counts(struct store *store, struct scope run)
{
	return sql_rows(
		store,
		"SELECT nodeid, total(a.outcome = 'passed') AS passes, total(a.outcome" FAILED ") AS failures, "
		"(SELECT cause FROM result first WHERE first.campaign = ?1 AND first.run = 1 AND first.node = n.id) AS exclusion "
		"FROM result r JOIN node n ON n.id = r.node JOIN attempt a ON a.node = n.id AND a.run <= r.run "
		"JOIN run ON run.campaign = ?1 AND run.number = a.run AND kind != 'diagnosis' AND (invalid_reason IS NULL OR a.run = r.run) "
		"WHERE r.campaign = ?1 AND r.run = ?2 AND a.settled AND a.started > coalesce(r.decided, 0) - 7 * 86400 "
		"GROUP BY n.id ORDER BY n.id",
		run);
}

long store_resolved_by(struct store *store, struct scope run)
{
	return sql_long(
		store,
		"SELECT count(*) FROM result r WHERE campaign = ?1 AND run = ?2 AND outcome IN ('passed', 'xfailed') AND "
		"(SELECT b.outcome FROM run CROSS JOIN result b ON b.campaign = ?1 AND b.run = run.number AND b.node = r.node "
		"WHERE run.campaign = ?1 AND number < ?2 AND invalid_reason IS NULL AND kind IN " COUNTING_KINDS " "
		"AND b.attempt IS NOT NULL ORDER BY number DESC) IN ('failed', 'error', 'timedout', 'missed')",
		run);
}

bool store_view_has_reruns(struct store *store, long campaign)
{
	return sql_long(store, "SELECT EXISTS (SELECT 1 FROM result WHERE campaign = ? AND run = 0 AND source > 1)",
			campaign);
}

cJSON *store_progress(struct store *store, struct scope run)
{
	return sql_rows(
		store,
		"WITH done AS MATERIALIZED (SELECT decided FROM result WHERE campaign = ? AND run = ? AND attempt IS NOT NULL), "
		"span AS (SELECT min(decided) AS first, max(max(decided) - min(decided), 0.001) AS length FROM done) "
		"SELECT max(decided) AS time, sum(count(*)) OVER (ORDER BY max(decided)) AS done FROM span, done "
		"GROUP BY CAST(400 * (decided - first) / length AS INTEGER) ORDER BY time",
		run);
}
