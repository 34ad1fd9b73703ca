#include "tests/sim/record.h"

#include <math.h>
#include <sqlite3.h>
#include <string.h>

#include "common/text.h"
#include "proto/home.h"
#include "tests/sim/agenda.h"
#include "tests/sim/attempts.h"
#include "tests/sim/breakers.h"
#include "tests/sim/command.h"
#include "tests/sim/environment.h"
#include "tests/sim/gpus.h"
#include "tests/sim/long.h"
#include "tests/sim/rules.h"
#include "tests/sim/tally.h"
#include "tests/sim/time_limits.h"
#include "tests/sim/trace.h"
#include "tests/sim/verdicts.h"
#include "tests/sim/vfs.h"
#include "tests/sim/widths.h"
#include "tests/sim/worlds.h"

enum query { NEW_EVENTS, OLD_EVENTS, RUNS, RESULT, RESULTS, ATTEMPTS, QUERY_COUNT };

static const char *const SQL[QUERY_COUNT] = {
	[NEW_EVENTS] = "SELECT seq, e.campaign, run, type, nodeid, data FROM event e LEFT JOIN node n ON n.id = e.node "
		       "WHERE seq > ?1 ORDER BY seq",
	[OLD_EVENTS] =
		"SELECT coalesce(sum(seq * length(type) + coalesce(length(CAST(data AS BLOB)), 0)), 0) FROM event "
		"WHERE seq <= ?1",
	[RUNS] =
		"SELECT campaign, number, token, kind, state, reason, detail, invalid_reason, options, run.created FROM run "
		"JOIN campaign ON id = campaign WHERE number > 0 ORDER BY run.rowid",
	[RESULT] =
		"SELECT lease, r.outcome, (SELECT cause FROM attempt WHERE id = r.attempt) FROM result r "
		"WHERE campaign = ?1 AND run = ?2 AND node = (SELECT id FROM node WHERE campaign = ?1 AND nodeid = ?3)",
	[RESULTS] = "SELECT nodeid, outcome FROM result r JOIN node ON id = node WHERE r.campaign = ?1 AND run = ?2",
	[ATTEMPTS] = "SELECT outcome, cause, started FROM attempt WHERE run = ?2 AND settled AND duration IS NOT NULL "
		     "AND node = (SELECT id FROM node WHERE campaign = ?1 AND nodeid = ?3) ORDER BY id",
};

struct run *runs;

static sqlite3 *db;
static sqlite3_stmt *statements[QUERY_COUNT];
static long commits_seen, commits_at_reload, last_seq, events_checksum;
static double last_progress;
static bool has_removals;

static void reset_drop(sqlite3_stmt **statement)
{
	sqlite3_reset(*statement);
}

static sqlite3_stmt *query(enum query which, long first, int second, const char *third)
{
	sqlite3_stmt **statement = &statements[which];

	if (!*statement && sqlite3_prepare_v2(db, SQL[which], -1, statement, NULL) != SQLITE_OK)
		violation("cannot read the store: %s", sqlite3_errmsg(db));
	sqlite3_bind_int64(*statement, 1, first);
	sqlite3_bind_int(*statement, 2, second);
	sqlite3_bind_text(*statement, 3, third, -1, SQLITE_STATIC);
	return *statement;
}

static bool next_row(sqlite3_stmt *statement)
{
	int code = sqlite3_step(statement);

	if (code != SQLITE_ROW && code != SQLITE_DONE)
		violation("cannot read the store: %s", sqlite3_errmsg(db));
	return code == SQLITE_ROW;
}

static const char *text_at(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column);
}

void record_open(void)
{
	SCOPED(str) char *path = xasprintf("%s/" HOME_STORE, getenv("CAMPAIGN_HOME"));

	sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL);
	SCOPED(reset) sqlite3_stmt *sum = query(OLD_EVENTS, last_seq, 0, NULL);

	if (!has_removals && next_row(sum) && sqlite3_column_int64(sum, 0) != events_checksum)
		violation("committed events were lost or changed in a restart");
}

void record_allow_removals(void)
{
	has_removals = true;
}

void record_close(void)
{
	for (size_t i = 0; i < QUERY_COUNT; i++)
		sqlite3_finalize(statements[i]);
	memset(statements, 0, sizeof statements);
	sqlite3_close(db);
	db = NULL;
}

static struct run *find_run(long campaign, int number)
{
	LIST_EACH(run, runs)
		if (run->campaign == campaign && run->number == number)
			return run;
	return NULL;
}

static struct run *add_run(sqlite3_stmt *row)
{
	struct run *run = seed_alloc(sizeof *run);

	*run = (struct run){ .next = runs,
			     .campaign = sqlite3_column_int64(row, 0),
			     .number = sqlite3_column_int(row, 1),
			     .token = xasprintf("%s-", text_at(row, 2)),
			     .is_bisection =
				     str_equal(text_at(row, 3), "bisect") || str_equal(text_at(row, 3), "diagnosis"),
			     .created = sqlite3_column_double(row, 9),
			     .first_seen = mono_now(),
			     .invalidated = INFINITY,
			     .fewest_retries = 1000,
			     .tested_revision = -1,
			     .windowed_since = INFINITY };
	last_progress = mono_now();
	runs = run;
	return run;
}

/* --jobs is a number, `auto:MOST`, or `auto`, which means at most 16. */
static double most_jobs_of(const cJSON *options)
{
	const char *text = json_str(options, "jobs");

	if (!text)
		return json_num(options, "jobs", 1);
	return str_equal(text, "auto") ? 16 : strtod(text + strcspn(text, "0123456789"), NULL);
}

static void update_run(struct run *run, sqlite3_stmt *row)
{
	enum run_state state = run_state_parse(text_at(row, 4));

	if (!run_state_is_live(run->state) && state != run->state)
		violation("run %ld:%d was %s, and is now %s", run->campaign, run->number, run_state_name(run->state),
			  run_state_name(state));
	if ((state == RUN_WAITING || state == RUN_HALTED) && (!text_at(row, 5) || !text_at(row, 6)))
		violation("run %ld:%d is %s, and does not say why", run->campaign, run->number, run_state_name(state));
	run->state = state;
	str_assign(&run->reason, text_at(row, 5));
	if (text_at(row, 7))
		run->invalidated = fmin(run->invalidated, mono_now());
	cJSON_Delete(run->options);
	run->options = json_parse(text_at(row, 8));
	run->project = project_at(json_str(run->options, "dir"));
	run->fewest_retries = (int)fmin(run->fewest_retries, json_num(run->options, "retries", 2));
	run->most_retries = (int)fmax(run->most_retries, json_num(run->options, "retries", 2));
	run->most_jobs = (int)fmax(run->most_jobs, most_jobs_of(run->options));
	run->has_lent |= json_bool(run->options, "lend");
	widths_take_options(run);
	const cJSON *window = json_first(json_get(run->options, "window"));

	run->windowed_since =
		window && !str_equal(window->valuestring, "always") ? fmin(run->windowed_since, mono_now()) : INFINITY;
}

void record_reload_runs(void)
{
	if (commits_at_reload == vfs_commit_count())
		return;
	SCOPED(reset) sqlite3_stmt *row = query(RUNS, 0, 0, NULL);

	commits_at_reload = vfs_commit_count();
	while (next_row(row)) {
		struct run *run = find_run(sqlite3_column_int64(row, 0), sqlite3_column_int(row, 1));

		update_run(run ? run : add_run(row), row);
	}
}

struct run *record_run(long campaign, int number)
{
	if (!find_run(campaign, number))
		record_reload_runs();
	struct run *run = find_run(campaign, number);

	if (!run)
		violation("run %ld:%d is spoken of before it is committed", campaign, number);
	return run;
}

struct run *record_run_of_token(const char *token, int number)
{
	record_reload_runs();
	LIST_EACH(run, runs)
		if (str_starts(token, run->token) && (number < 0 ? run->is_bisection : run->number == number))
			return run;
	violation("a worker is set up for a run that is not committed: %s", token);
}

/*
 * Whether a job of the run may have several GPUs. Its check has then passed only once all of them have, and no single
 * event says so.
 */
static bool checks_a_group(const struct run *run)
{
	return widths_may_exceed_one(run);
}

static void take_event(struct run *run, const char *type, const char *nodeid, const cJSON *data)
{
	struct test *test = test_named(nodeid);

	if (nodeid && !test)
		violation("an event is about a test that no project has: %s", nodeid);
	if (str_equal(type, "node_finished")) {
		last_progress = mono_now();
		verdicts_take(run, test, data);
	} else if (str_equal(type, "attempt_finished")) {
		attempts_take(run, test, data);
	} else if (str_equal(type, "health")) {
		gpus_note_failure_stored(json_str(data, "detail"), run->check_has_passed && !checks_a_group(run));
		run->check_has_passed |= json_bool(data, "ok") && !str_equal(json_str(data, "check"), "recover");
	} else if (str_equal(type, "eta")) {
		long_campaign_take_forecast(data);
	} else if (str_equal(type, "distrust")) {
		attempts_forgive(run, worlds_take_distrust(json_str(data, "device")));
	} else if (str_equal(type, "log")) {
		/* The failure of one of a job's GPUs takes effect only now that the others have been checked too. */
		if (checks_a_group(run) && strstr(json_str(data, "message"), " is fenced: ")) {
			gpus_note_failure_stored(json_str(data, "message"), true);
			gpus_note_disturbance();
		}
		commands_check_blame(json_str(data, "message"));
	} else if (str_equal(type, "state")) {
		tally("state", json_str(data, "state"));
		if (json_str(data, "reason"))
			tally("reason", json_str(data, "reason"));
		if (str_equal(json_str(data, "state"), "halted"))
			environment_take_halt(run, json_str(data, "reason"));
		rules_check_state(run, run_state_parse(json_str(data, "state")), json_str(data, "reason"));
	}
	breakers_take_event(run, type, test, data);
}

void record_refresh(void)
{
	if (!db || commits_seen == vfs_commit_count())
		return;
	SCOPED(reset) sqlite3_stmt *row = query(NEW_EVENTS, last_seq, 0, NULL);
	bool has_reloaded = false;

	commits_seen = vfs_commit_count();
	while (next_row(row)) {
		const char *type = text_at(row, 3), *nodeid = text_at(row, 4), *text = str_or(text_at(row, 5), "");
		SCOPED(json) cJSON *data = json_parse(text);

		last_seq = sqlite3_column_int64(row, 0);
		events_checksum += last_seq * (long)strlen(type) + (long)strlen(text);
		trace("committed %s:%s %s %s %s", text_at(row, 1), text_at(row, 2), type, str_or(nodeid, "-"), text);
		/* A run's row changes only together with an event about the whole run, so only those need a reload. */
		if (!has_reloaded && !nodeid && !str_equal(type, "eta") && !str_equal(type, "health")) {
			record_reload_runs();
			has_reloaded = true;
		}
		take_event(record_run(sqlite3_column_int64(row, 1), sqlite3_column_int(row, 2)), type, nodeid, data);
	}
	breakers_check_none_owed();
}

long record_last_seq(void)
{
	record_refresh();
	return last_seq;
}

double record_last_progress(void)
{
	return last_progress;
}

enum lease_state record_lease(long campaign, int run, const struct test *test)
{
	SCOPED(reset) sqlite3_stmt *row = query(RESULT, campaign, run, test->nodeid);

	if (!next_row(row))
		return LEASE_NONE;
	const char *lease = text_at(row, 0);

	if (str_equal(text_at(row, 1), "excluded"))
		return LEASE_EXCLUDED;
	if (str_equal(lease, "started"))
		return LEASE_STARTED;
	return str_equal(lease, "given") ? LEASE_GIVEN : LEASE_NONE;
}

char *record_cause(const struct run *run, const struct test *test)
{
	SCOPED(reset) sqlite3_stmt *row = query(RESULT, run->campaign, run->number, test->nodeid);

	return next_row(row) ? xstrdup(text_at(row, 2)) : NULL;
}

const struct execution *record_take_execution(const struct run *run, const struct test *test, const cJSON *event)
{
	SCOPED(reset) sqlite3_stmt *row = query(ATTEMPTS, run->campaign, run->number, test->nodeid);

	while (next_row(row)) {
		if (!str_equal(text_at(row, 0), json_str(event, "outcome")) ||
		    !str_equal(str_or(text_at(row, 1), ""), str_or(json_str(event, "cause"), "")))
			continue;
		/* The worker has rounded the start to a millisecond. */
		LIST_EACH(execution, test->executions) {
			if (execution->run == run && !execution->is_judged &&
			    fabs(execution->reported_start - sqlite3_column_double(row, 2)) < 0.001) {
				execution->is_judged = true;
				return execution;
			}
		}
	}
	return NULL;
}

void record_audit(void)
{
	record_refresh();
	worlds_audit();
	LIST_EACH(run, runs) {
		SCOPED(reset) sqlite3_stmt *row = query(RESULTS, run->campaign, run->number, NULL);
		size_t count = 0, planted = 0;

		for (; next_row(row); count++)
			verdicts_check_shown(run, text_at(row, 0), outcome_parse(text_at(row, 1)), true);
		for (size_t i = 0; i < run->project->suite_count; i++)
			planted += run->project->suites[i].count;
		if (run->number == 1 && run->state == RUN_COMPLETED && count != planted &&
		    (count || !time_limits_apply(run)))
			violation("run %ld:1 has %zu of its project's %zu tests", run->campaign, count, planted);
	}
}
