/* ctest_test.h - the test that ctest is running: its output, its time limit, its locks, and ctest's verdict on it. */
#pragma once

#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/ctest.h"

/* The seconds that ctest gives a test that has no limit. A limit of 0 is a test's own choice to have none. */
#define CTEST_NO_LIMIT 1e7

struct ctest_test {
	const struct entry *entry;
	long number;    /* as in ctest's messages; 0 between tests */
	bool has_begun; /* it was reported to the worker, unlike a fixture that ctest added */
	double began;
	double our_limit;
	bool is_our_limit_chosen; /* the user chose `our_limit`, so it holds even if the test's is longer */

	/* The test's latest run; ctest's --repeat makes several. */
	struct ctest_try {
		pid_t pid;
		ino_t output_pipe;
		double ctest_limit, started, deadline;
		bool has_exited, has_stacks, hit_our_limit;
		int status;
		struct buf last_line; /* of its output */
		char *remark;         /* why ctest did not run it */
		char *verdict;        /* in ctest's words */
	} run;
};

/* Tells the worker that the test begins. `pid` is 0 for one that ctest does not run. */
void test_begin(struct ctest_test *test, const struct lease *lease, pid_t pid);

/* ctest is about to run it, for the first time or again. */
void test_prepare_run(struct ctest_test *test);
void test_start_clock(struct ctest_test *test, pid_t pid);

/* Handles a message that ctest prints between the start of the test and its verdict. */
void test_handle_message(struct ctest_test *test, const char *message);
void test_take_stacks(struct ctest_test *test);
void test_note_exit(struct ctest_test *test, int status);

/* Ends the test's processes once our own limit is over. Returns the seconds until it must be called again. */
double test_enforce_limit(struct ctest_test *test);

/* If ctest has died while the test ran, this waits a little for the test to end, and then kills it. */
void test_abandon(struct ctest_test *test);

bool test_has_failed(const struct ctest_test *test);

/* Returns why the test did not pass. The caller frees the text. */
char *test_explain(const struct ctest_test *test);

/* Gives the worker the verdict. After a failure it may wait for a check of the GPU. */
void test_report(struct ctest_test *test);

void test_drop(struct ctest_test *test);

/* ctest_locks.c. A wait for a lock ends early if the batch is told to stop, so check for that afterwards. */

struct locks {
	int *fds;
	size_t count;
};

/* A ctest that runs fixtures or CTestCustom.cmake's commands holds this lock for as long as it lives. */
void locks_take_for_fixtures(struct locks *locks);

/* Takes the locks for RUN_SERIAL, RESOURCE_LOCK, and the resources that ctest has allotted to the test in `env`. */
void locks_take_for_test(struct locks *locks, const struct entry *entry, const struct strv *env);

/* Releases the locks. The struct can be used again. */
void locks_drop(struct locks *locks);
