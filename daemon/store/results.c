#include "daemon/store/results.h"

#include "daemon/model/attempt.h"
#include "daemon/store/runs.h"
#include "daemon/store/sql.h"
#include "daemon/store/unfinished.h"
#include "daemon/store/view.h"
#include "proto/cause.h"

void tally_add_cause(struct tally *tally, const char *cause, long tests)
{
	if (cause_gpus_needed(cause_parse(cause)))
		tally->skipped_for_gpus += tests;
	else if (str_equal(cause, CAUSE_NAMES[CAUSE_RANK_CRASHED]))
		tally->passed_with_crashed_rank += tests;
}

void tally_set_causes(cJSON *object, const struct tally *tally)
{
	json_set_int(object, "skipped_for_gpus", tally->skipped_for_gpus);
	json_set_int(object, "passed_with_crashed_rank", tally->passed_with_crashed_rank);
}

struct tally store_tally(struct store *store, struct scope scope)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store, "SELECT outcome, nodes, flaky FROM tally WHERE campaign = ? AND run = ?", scope.campaign,
		!scope.run && store_view_is_stale(store, scope.campaign) ? VIEW_BEFORE : scope.run);
	struct tally tally = { 0 };
	const char *name;

	for (long nodes, flaky; sql_next(&rows, &name, &nodes, &flaky);) {
		enum outcome outcome = outcome_parse(name);

		if (outcome > OUTCOME_NOT_RUN) {
			tally_add_cause(&tally, name, nodes); /* See tally_causes.sql. */
			continue;
		}
		tally.nodes[outcome] = nodes;
		tally.flaky += flaky;
		tally.total += outcome == OUTCOME_EXCLUDED ? 0 : nodes;
	}
	return tally;
}

cJSON *tally_to_json(const struct tally *tally)
{
	cJSON *counts = cJSON_CreateObject();

	for (enum outcome outcome = 0; outcome_is_verdict(outcome); outcome++)
		json_set_int(counts, outcome_name(outcome), tally->nodes[outcome]);
	if (tally->nodes[OUTCOME_NOT_RUN])
		json_set_int(counts, outcome_name(OUTCOME_NOT_RUN), tally->nodes[OUTCOME_NOT_RUN]);
	return counts;
}

long tally_unresolved(const struct tally *tally)
{
	return tally->nodes[OUTCOME_FAILED] + tally->nodes[OUTCOME_ERROR] + tally->nodes[OUTCOME_TIMEDOUT] +
	       tally->nodes[OUTCOME_MISSED];
}

static bool visit_with_provisional_failure(struct store *store, struct result_row row, long attempt,
					   result_visitor *visit, void *context)
{
	SCOPED(cursor) struct cursor found = sql_query(
		store,
		"SELECT" PROVISIONAL_OUTCOME ", cause, message, traceback, output, duration, run, "
		"(SELECT count(*) FROM attempt a WHERE a.node = p.node AND a.run = p.run) FROM attempt p WHERE id = ?",
		attempt);
	struct result_row failure = {
		.node = row.node, .suite = row.suite, .attempt = attempt, .nodeid = row.nodeid, .decided = NAN
	};

	if (sql_next(&found, &failure.outcome, &failure.cause, &failure.message, &failure.traceback, &failure.output,
		     &failure.duration, &failure.run, &failure.attempts))
		row.provisional = &failure;
	return visit(context, &row);
}

/* SQL for the results of the scope ?1, ?2. A query goes on with its own condition on `r.node`. */
#define RESULTS_WHERE                                                                                                  \
	"SELECT r.node, n.suite, r.attempt, n.nodeid, coalesce(r.cause, a.cause), coalesce(r.message, a.message), "    \
	"iif(r.outcome" FAILED ", a.traceback, NULL), iif(r.outcome" FAILED                                            \
	", a.output, NULL), r.outcome, a.duration, "                                                                   \
	"iif(r.lease IS NULL, r.decided, NULL), r.attempts, coalesce(r.source, r.run), r.flaky, a.retry_waived, "      \
	"iif(" HAS_PENDING_TESTS ", (SELECT min(p.id) FROM attempt p WHERE" IS_PROVISIONAL_FAILURE "), NULL) "         \
	"FROM result r JOIN node n ON n.id = r.node LEFT JOIN attempt a ON a.id = r.attempt "                          \
	"WHERE r.campaign = ?1 AND r.run = ?2 AND "

static void visit_rows(struct store *store, struct cursor *rows, result_visitor *visit, void *context)
{
	struct result_row row = { 0 };
	long provisional;
	bool goes_on = true;

	while (goes_on && sql_next(rows, &row.node, &row.suite, &row.attempt, &row.nodeid, &row.cause, &row.message,
				   &row.traceback, &row.output, &row.outcome, &row.duration, &row.decided,
				   &row.attempts, &row.run, &row.flaky, &row.retry_waived, &provisional))
		goes_on = provisional ? visit_with_provisional_failure(store, row, provisional, visit, context)
				      : visit(context, &row);
}

void store_each_result(struct store *store, struct scope scope, long after, result_visitor *visit, void *context)
{
	SCOPED(cursor) struct cursor rows = sql_query(store, RESULTS_WHERE "r.node > ?3 ORDER BY r.node", scope, after);

	visit_rows(store, &rows, visit, context);
}

void store_visit_result(struct store *store, struct scope scope, long node, result_visitor *visit, void *context)
{
	SCOPED(cursor) struct cursor row = sql_query(store, RESULTS_WHERE "r.node = ?3", scope, node);

	visit_rows(store, &row, visit, context);
}

struct failure_visit {
	result_visitor *visit;
	void *context;
};

static bool visit_if_failure(void *context, const struct result_row *row)
{
	const struct failure_visit *failures = context;

	return !result_failure(row) || failures->visit(failures->context, row);
}

void store_each_failure(struct store *store, struct scope scope, result_visitor *visit, void *context)
{
	SCOPED(cursor) struct cursor candidates =
		sql_query(store,
			  RESULTS_WHERE
			  "r.node IN (SELECT node FROM result WHERE campaign = ?1 AND run = ?2 AND outcome" UNRESOLVED
			  "UNION ALL " TESTS_NOT_ALWAYS_PASSED ") ORDER BY r.node",
			  scope);

	visit_rows(store, &candidates, visit_if_failure, &(struct failure_visit){ .visit = visit, .context = context });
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
	if (row->provisional) {
		cJSON *failure = json_object_at(result, "provisional_failure");

		json_set_str(failure, "outcome", outcome_name(row->provisional->outcome));
		json_set_str(failure, "cause", row->provisional->cause);
		json_set_str(failure, "message", row->provisional->message);
		json_set_str(failure, "traceback", row->provisional->traceback);
		json_set_int(failure, "run", row->provisional->run);
	}
	return result;
}

static bool keep_as_json(void *context, const struct result_row *row)
{
	cJSON **found = context;

	*found = result_to_json(row);
	return false;
}

cJSON *store_result(struct store *store, struct scope scope, long node)
{
	cJSON *found = NULL;

	store_visit_result(store, scope, node, keep_as_json, &found);
	return found;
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

#define SHOW_PLAIN(name) "a." name
#define SHOW_NONZERO(name) "a." name
#define SHOW_FLAG(name) "a." name " AS '" name ":bool'"
#define SHOW_TIME(name) "a." name " AS '" name ":time'"
#define SHOW_LONG_TEXT(name) "coalesce(a." name ", '') AS " name
#define SHOW(type, name, kind) SHOW_##kind(#name) ", "
#define ATTEMPT_COLUMNS "a.run, " ATTEMPT_FIELDS(SHOW) "a.id"

cJSON *store_attempts(struct store *store, struct scope scope, long node)
{
	return sql_rows(store,
			"SELECT " ATTEMPT_COLUMNS
			" FROM attempt a WHERE node = ?3 AND ?2 IN (0, run) AND run > 0 AND settled "
			"AND run IS NOT (SELECT staged_run FROM campaign WHERE id = ?1) ORDER BY id",
			scope, node);
}

cJSON *store_last_attempt(struct store *store, struct scope run, long node)
{
	return sql_row(store,
		       "SELECT " ATTEMPT_COLUMNS
		       " FROM attempt a WHERE node = ?3 AND run = ?2 AND settled ORDER BY id DESC",
		       run, node);
}

void store_each_attempt(struct store *store, struct scope run, void (*visit)(void *context, const cJSON *attempt),
			void *context)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store,
		"SELECT nodeid, " ATTEMPT_COLUMNS
		", iif(settled, outcome, 'interrupted') AS outcome, iif(settled, cause, 'unchecked') AS cause "
		"FROM attempt a JOIN node n ON n.id = a.node WHERE a.id IN "
		"(SELECT attempt.id FROM node JOIN attempt ON attempt.node = node.id WHERE campaign = ? AND run = ? "
		"AND (settled OR outcome" FAILED ")) ORDER BY a.id",
		run);

	for (cJSON *attempt; (attempt = sql_next_object(&rows)); cJSON_Delete(attempt))
		visit(context, attempt);
}

void store_predecessors(struct store *store, struct scope run, long attempt, struct strv *nodeids)
{
	sql_strings(
		nodeids, store,
		"SELECT n.nodeid FROM attempt victim "
		"JOIN node n ON n.campaign = ?1 AND n.id != victim.node JOIN attempt a ON a.node = n.id "
		"WHERE victim.id = ?3 AND a.run = ?2 AND a.batch = victim.batch AND a.id < victim.id AND a.outcome != 'missed' "
		"GROUP BY n.id ORDER BY min(a.id)",
		run, attempt);
}

cJSON *store_failure_after_others(struct store *store, struct scope scope, long node)
{
	/* Attempts of parallel slots interleave, so a predecessor is near in id but need not be adjacent. */
	return sql_row(
		store,
		"SELECT a.id, a.run FROM attempt a JOIN run r ON r.campaign = ?1 AND r.number = a.run "
		"WHERE a.node = ?3 AND ?2 IN (0, a.run) AND r.kind NOT IN ('bisect', 'diagnosis', 'trial', 'culprit', 'bundle') AND a.settled AND a.outcome" FAILED
		"AND EXISTS (SELECT 1 FROM attempt b WHERE b.id BETWEEN a.id - 20000 AND a.id - 1 AND b.batch = a.batch "
		"AND b.node != a.node ORDER BY b.id DESC) ORDER BY a.id DESC",
		scope, node);
}

cJSON *store_node_history(struct store *store, const char *nodeid, int most)
{
	return sql_rows(
		store,
		"SELECT c.id AS campaign, c.name, r.outcome, r.flaky AS 'flaky:bool', r.decided AS 'time:time', a.duration "
		"FROM campaign c CROSS JOIN node n ON n.campaign = c.id AND n.nodeid = ? "
		"JOIN result r ON r.campaign = c.id AND r.run = 0 AND r.node = n.id LEFT JOIN attempt a ON a.id = r.attempt "
		"WHERE r.outcome != 'pending' AND NOT EXISTS "
		"(SELECT 1 FROM run WHERE campaign = c.id AND number = 1 AND setting LIKE '% audit%') ORDER BY c.id DESC LIMIT ?",
		nodeid, most);
}

cJSON *store_repeat_counts(struct store *store, struct scope run)
{
	return sql_rows(
		store,
		"SELECT nodeid, total(a.outcome = 'passed') AS passes, total(a.outcome" FAILED ") AS failures, "
		"(SELECT cause FROM result first WHERE first.campaign = ?1 AND first.run = 1 AND first.node = n.id) AS exclusion "
		"FROM result r JOIN node n ON n.id = r.node JOIN attempt a ON a.node = n.id AND a.run <= r.run "
		"JOIN run ON run.campaign = ?1 AND run.number = a.run AND kind NOT IN ('diagnosis', 'culprit', 'bundle') AND (invalid_reason IS NULL OR a.run = r.run) "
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

bool store_some_test_ran(struct store *store, struct scope run)
{
	return sql_long(store,
			"SELECT EXISTS (SELECT 1 FROM result r CROSS JOIN attempt a ON a.id = r.attempt "
			"WHERE r.campaign = ?1 AND r.run = ?2 AND r.outcome != 'missed' AND a.cause IS NOT ?3)",
			run, CAUSE_NAMES[CAUSE_COLLECTION]);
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
