/* record.h - what the daemon has committed, read through a connection of our own. */
#pragma once

#include "common/json.h"
#include "common/text.h"
#include "tests/sim/project.h"

/* A run that clients know of, as a bisection's trials are not. */
struct run {
	struct run *next;
	long campaign;
	int number;
	char *token;
	struct project *project;
	bool is_bisection;
	enum run_state state;
	char *reason;
	double first_seen, invalidated; /* `invalidated` is infinite while it is valid */
	cJSON *options;
	bool check_has_passed;
	int fewest_retries;    /* that it ever had */
	double windowed_since; /* infinite without windows */

	double ignores_windows_until; /* wall clock; kept by pauses.c */
	bool is_held;                 /* by a pause that was answered; kept by pauses.c */
	struct streak *streaks;       /* kept by trips.c */
};

/* No simulated project is PyTorch, so its runner has one process. */
static inline bool run_has_retries_last(const struct run *run)
{
	return str_equal(json_str(run->options, "batch_mode"), "runner") &&
	       !json_bool(run->options, "stop_on_failure") && json_int(run->options, "repeat", 1) == 1;
}

enum lease_state { LEASE_NONE, LEASE_GIVEN, LEASE_STARTED, LEASE_EXCLUDED };

/* Newest first. */
extern struct run *runs;

/* For each life of the daemon. Opening checks that all the events seen so far are still there. */
void record_open(void);
void record_close(void);

/* Events then go with their campaigns. */
void record_allow_removals(void);

/* Passes the events that have been committed since to the checks. */
void record_refresh(void);
void record_reload_runs(void);

long record_last_seq(void);
double record_last_progress(void);

/* Each fails the seed if there is none. `token` may go on after a dash; a negative number gives the bisection. */
struct run *record_run(long campaign, int number);
struct run *record_run_of_token(const char *token, int number);

enum lease_state record_lease(long campaign, int run, const struct test *test);

/* The cause of the attempt that a verdict quotes, or NULL. The caller frees it. */
char *record_cause(const struct run *run, const struct test *test);

/* Compares each run's results with its events. */
void record_audit(void);
