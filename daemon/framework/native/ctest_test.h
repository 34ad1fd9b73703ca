/* ctest_test.h - the test that ctest is at: its output, its time limit, and ctest's verdict on it. */
#pragma once

#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/ctest.h"

/* The seconds that ctest gives a test that has no limit. A limit of 0 is a test's own choice to have none. */
#define CTESTS_FOREVER 1e7

struct ctest_test {
	const struct entry *entry;
	long number;    /* in ctest's messages; 0 if ctest is at no test */
	bool has_begun; /* the worker knows of it; a fixture that ctest has pulled in runs without that */
	double began;
	double our_limit;
	bool is_our_limit_chosen; /* by the user, so that it holds even if the test has a longer one */

	/* The rest is of its latest run, since --repeat makes several. */
	struct ctest_try {
		pid_t pid;
		ino_t output_pipe;
		double ctest_limit, started, deadline;
		bool has_exited, is_sampled, is_cut_off;
		struct child ending; /* only its wait status and the last line of its output */
		char *remark;        /* why ctest did not run it */
		char *verdict;       /* in ctest's words */
	} run;
};

/* Tells the worker that the test begins. `pid` is 0 for one that ctest does not run. */
void test_begin(struct ctest_test *test, const cJSON *job, const struct lease *lease, pid_t pid);

/* ctest is about to run it, for the first time or again. */
void test_prepare_run(struct ctest_test *test);
void test_start_clock(struct ctest_test *test, pid_t pid);

/* Takes a message that ctest prints between the start of the test and its verdict. */
void test_hear(struct ctest_test *test, const char *message);
void test_take_stacks(struct ctest_test *test);
void test_note_exit(struct ctest_test *test, int status);

/* Ends the test's processes once our own limit is over. Returns the seconds until it must be called again. */
double test_keep_limit(struct ctest_test *test);

/* For a test whose ctest is gone: waits a little for it to end by itself, and then kills it. */
void test_abandon(struct ctest_test *test);

bool test_has_failed(const struct ctest_test *test);

/* Why it did not pass. The caller frees it. */
char *test_explain(const struct ctest_test *test);

/* Gives the worker the verdict. After a failure it may wait for a check of the GPU. */
void test_report(struct ctest_test *test);

/* Leaves it empty. */
void test_drop(struct ctest_test *test);
