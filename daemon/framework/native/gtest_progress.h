/*
 * gtest_progress.h - turns the events of one process of a GoogleTest program into the verdicts of its leased tests.
 *
 * A test is ended only when the next one begins or its suite ends, since a listener may still fail it after GoogleTest
 * has streamed its end. So the last test of a suite has the time, the output and any crash of the suite's teardown.
 */
#pragma once

#include "common/index.h"
#include "daemon/framework/native/gtest_ranks.h"

enum stage { BEFORE_SUITES, SETTING_UP, IN_SUITE, BETWEEN_SUITES };

struct progress {
	/* The caller sets these. */
	struct ranks *ranks;
	const char *prefix;           /* what the program's ids begin with */
	double limit;                 /* the project's time limit for each test, or 0 */
	bool is_whole;                /* the process was started for all of the program's tests */
	struct string_index selected; /* otherwise, the ids that its filter selects */
	long left;                    /* how many of those tests have not started yet */
	bool repeats, fails_fast;
	bool is_under_ctest; /* other tests and clean-ups follow in this batch, so the driver must outlive it */
	bool has_our_rounds; /* we set --gtest_repeat, and some tests need fewer rounds than that */

	enum stage stage;
	char *suite;                 /* what the ids of the running suite begin with */
	struct string_index seen;    /* how often each name has come in that suite */
	char *test;                  /* the id of the test that has begun and not ended */
	bool is_leased;              /* that test is leased; any other runs without being reported */
	bool is_gated;               /* the program waited for us before that test */
	bool has_pass, has_non_pass; /* whether any rank has passed it, and whether any has not */
	double began;
	double deadline, allowed; /* our own limit outside a leased test, where the worker has none */
	long iterations, leases_used;
	bool has_failed;    /* a failure is on record, which explains an exit status other than 0 */
	bool is_cut_short;  /* by --gtest_fail_fast */
	bool has_ended;     /* RUN_ALL_TESTS() is about to return */
	bool is_closed;     /* the worker knows that no more tests follow */
	bool must_stop;     /* the next test is one that the daemon has held back */
	char *guessed_skip; /* a test of this suite that we reported as skipped, but that may have failed */

	/* The parts from the global set-up, the suite's set-up, the test, after the test, and ranks out of step. */
	struct parts global, setup, own, later, stray;
};

void progress_handle(struct progress *progress, const struct gtest_event *event);

/* Reports that `deadline` has passed. The caller then ends the program. */
void progress_time_out(struct progress *progress);

/* Reports that the program has exited. Returns false if the driver must now exit with the same wait status. */
bool progress_conclude(struct progress *progress);
void progress_drop(struct progress *progress);
