/*
 * record.h - reads what the daemon has committed, through a separate SQLite connection, and passes each new event to
 * the checks.
 */
#pragma once

#include "common/json.h"
#include "common/text.h"
#include "tests/sim/project.h"

/* A run that clients can see. The trials of a bisection or a diagnosis count as part of that run. */
struct run {
	struct run *next;
	long campaign;
	int number;
	char *token;
	struct project *project;
	bool is_bisection;
	enum run_state state;
	char *reason;
	double first_seen, invalidated; /* `invalidated` is infinite while the run is valid. */
	cJSON *options;
	bool check_has_passed;
	int fewest_retries, most_retries, most_jobs; /* The extremes of these options over its life. */
	double windowed_since;                       /* Infinite while it has no windows. */

	double created; /* By the wall clock. */

	bool has_lent; /* It has had --lend at some time. */
	bool was_set;  /* The user has sent a `set` for its campaign. */
	int failed_executions;

	/* pauses.c keeps these. */
	double ignores_windows_until;         /* By the wall clock. */
	bool is_paused;                       /* A pause has been answered. */
	double halt_cause_began, halt_due_at; /* See pauses_expect_halt. Both are 0 until then. */

	/* These are for environment.c. */
	int tested_revision;  /* The newest revision that a test has run on, or -1. */
	int changes_accepted; /* Each `resume --accept-environment` allows one newer revision. */

	/* breakers.c keeps these. */
	struct streak *streaks;
	int trips, trips_since_pass;
	double trips_began; /* When the test began that caused the first trip since a pass. */

	struct gpu_budget *budgets;   /* widths.c keeps these. */
	int tests_retried;            /* attempts.c counts the tests that have had a failure that counted. */
	struct signature *signatures; /* waivers.c keeps these. */
};

/*
 * Whether the run's retries wait for all first attempts. They do where the project's own runner has one process, which
 * is so for all but PyTorch.
 */
static inline bool run_has_retries_last(const struct run *run)
{
	return str_equal(json_str(run->options, "batch_mode"), "runner") && !run->project->is_pytorch &&
	       !json_bool(run->options, "stop_on_failure") && json_int(run->options, "repeat", 1) == 1;
}

static inline int run_repeat(const struct run *run)
{
	return (int)json_int(run->options, "repeat", 1);
}

enum lease_state { LEASE_NONE, LEASE_GIVEN, LEASE_STARTED, LEASE_EXCLUDED };

/* All runs, newest first. */
extern struct run *runs;

/*
 * Open and close the store once in each life of the daemon. Opening fails the seed if an earlier event has been lost.
 */
void record_open(void);
void record_close(void);

/* Turns that check off, for a seed in which campaigns are removed together with their events. */
void record_allow_removals(void);

/* Passes the events that were committed since the last call to the checks. */
void record_refresh(void);
void record_reload_runs(void);

long record_last_seq(void);
double record_last_progress(void);

/*
 * Both fail the seed if there is no such run. `token` is the campaign's token, a dash, and any further text. A negative
 * number is that of a trial, and gives the campaign's newest bisection or diagnosis.
 */
struct run *record_run(long campaign, int number);
struct run *record_run_of_token(const char *token, int number);

enum lease_state record_lease(long campaign, int run, const struct test *test);

/* Returns the cause of the attempt that the test's verdict quotes, or NULL. The caller frees it. */
char *record_cause(const struct run *run, const struct test *test);

/*
 * Returns the execution that an `attempt_finished` event is about, and marks it as judged. Returns NULL if the stored
 * attempt matches none, as when the daemon has made it up for a worker that it lost.
 */
const struct execution *record_take_execution(const struct run *run, const struct test *test, const cJSON *event);

/* Checks that each run's stored results agree with its events. Call this when all runs have ended. */
void record_audit(void);
