/*
 * project.h - test suites in which every test's outcome is planted, and a record of each time that a test really ran.
 */
#pragma once

#include "common/buf.h"
#include "proto/outcome.h"

enum test_kind {
	TEST_PASSES,
	TEST_SKIPS,
	TEST_XFAILS,
	TEST_FAILS,
	TEST_ERRS,
	TEST_ABORTS,
	TEST_HANGS,
	TEST_FLAKY,               /* It fails the first time in each run, and then passes. */
	TEST_VICTIM,              /* It fails if its polluter has run in the same process. */
	TEST_SLOW,                /* It passes, but may outlast a window or a Slurm job. */
	TEST_LACKS_KERNEL,        /* It fails, and prints the default stop pattern. */
	TEST_BREAKS_GPU,          /* It fails, and leaves its GPU sick or resets its hive. */
	TEST_KILLS_WORKER,        /* It kills its worker, and so never reports a result. */
	TEST_NEEDS_OWN_GPU,       /* It passes alone on its GPU, and fails beside another test. */
	TEST_SKIPS_ON_SHARED_GPU, /* It fails alone on its GPU, and otherwise skips for lack of memory. */
	TEST_FAILS_THEN_SKIPS,    /* It fails the first time in each run, and then skips. */
	TEST_FAILS_THEN_ERRS,     /* It fails the first time in each run, and then errs. */
	TEST_FAILS_TEARDOWN,      /* The teardown of a class or module fixture fails after it. */
	TEST_FILLS_DISK,          /* It runs out of disk space, however much there is. */
	TEST_UNCOLLECTABLE,       /* A file that cannot be imported, which counts as one test. */
	TEST_LOOKALIKE,           /* After a failure in its process it fails as TEST_FAILS does; else it passes. */
	TEST_MASKED,              /* The same, but otherwise it errs with a message of its own. */
	TEST_SKIPS_AFTER_FAILURE, /* It passes, but skips if any test has failed in its process. */
	TEST_KIND_COUNT,
};

/* What kept an execution from having the planted outcome. */
enum mishap {
	MISHAP_NONE,
	MISHAP_SICK_GPU,
	MISHAP_CORRUPT_GPU,
	MISHAP_SHARED_GPU,
	MISHAP_TOO_FEW_GPUS,
	MISHAP_EARLIER_FAILURE,
	MISHAP_STUCK,
	MISHAP_FULL_DISK,
	MISHAP_SIGKILL,
	MISHAP_WORKER_LOST,
	MISHAP_WINDOW,
	MISHAP_ALLOCATION,
	MISHAP_INTERRUPTED,
	MISHAP_COUNT,
};

struct execution {
	struct execution *next; /* The previous execution of the same test. */
	struct test *test;
	const struct run *run; /* For a trial, this is its bisection or diagnosis. */
	const struct worker *worker;
	const struct pytest *process;
	bool is_workers_first;
	bool shared_hive, shared_gpu; /* Whether another test ran beside it in its hive, and on its GPU. */
	bool follows_failure;         /* An earlier test had failed in its process. */
	bool follows_skipped_restart; /* The daemon had let that process go on, where it would usually restart it. */
	bool is_suspect;              /* The daemon had stored a GPU fault after an earlier attempt. */
	bool died_with_host;
	bool is_judged; /* The daemon has stored whether it counts. */
	int boot, life;
	int full_disk_period;  /* The value of disk_scratch_full_period at its end. */
	double reported_start; /* By the wall clock, as sent to the daemon. */
	double began, ended;   /* `ended` is infinite while it runs. */
	enum outcome outcome;
	enum mishap mishap;
};

struct test {
	char *nodeid;
	enum test_kind kind;
	double seconds;
	int width;      /* How many GPUs it is to be given, or 0 for the run's default. */
	int least_gpus; /* It skips, and says why, if it sees fewer GPUs. */
	bool serial;
	bool is_known_hazard; /* A verdict has said that it broke a GPU or a host. */
	const struct test *polluter;
	struct execution *executions; /* Newest first. */
	struct test_record *records;  /* What each run has stored about it. */
};

struct suite {
	char *file;
	const char *label;   /* The backend of a file that is one suite for each, or NULL. */
	const char *handler; /* The file's function in PyTorch's CUSTOM_HANDLERS, or NULL. */
	int width;           /* As for a test. Its tests have it too, unless they have their own. */
	struct test **tests;
	size_t count;
};

struct project {
	char *dir;
	bool is_pytorch; /* It is a checkout with PyTorch's runner, and all its files are distributed tests. */
	int revision;
	int blind_starts_left; /* This many more processes see no GPU, although the GPU is healthy. */
	double import_seconds, interpreter_back_at;
	double seconds_to_list_file; /* What each file adds to the import of a process that discovers tests. */

	/* Each test ends with `gpu_share` of its time on the GPU, which serves one test at a time. */
	double gpu_share, gpu_free_at;

	struct suite *suites;
	size_t suite_count;
};

/* These build a project by hand. A suite moves when the next is added, and needs at least one test. */
struct project *project_create(const char *folder);
struct project *project_create_pytorch(const char *folder);
struct suite *project_add_suite(struct project *project);
struct test *suite_add_test(struct suite *suite, enum test_kind kind, double seconds);

/* Creates a project under `folder`, with a few small suites of random kinds of test. */
struct project *project_generate(const char *folder);

/* Creates a project whose tests pass, skip or fail, except for `culprits` tests that break their GPU. */
struct project *project_of_plain_tests(const char *folder, int files, int culprits);

/* Creates a project of `files` files with `size` tests each, whose kinds are drawn from the array. */
struct project *project_of_kinds(const char *folder, int files, int size, const enum test_kind *kinds,
				 size_t kind_count);

/* Creates a project of passing tests, and one victim whose polluter is among them. */
struct project *project_with_victim(const char *folder);

/* Creates a project of a few quick tests, and one that takes `seconds`. */
struct project *project_with_slow_test(const char *folder, double seconds);

/*
 * Creates a project in which most tests fail with one message, and a few only because of an earlier test. Each file
 * ends with a few tests of the kind `tail`. A TEST_LOOKALIKE or TEST_MASKED must come nowhere else, because the daemon
 * is only sure to check the last waived failure of a batch.
 */
struct project *project_of_bad_build(const char *folder, enum test_kind tail);

/*
 * Creates a project that takes `seconds` in all and nearly all passes. The file at `sizes_path` lists the number of
 * tests of each suite.
 */
struct project *project_of_sizes(const char *folder, const char *sizes_path, double seconds);

/* Both return NULL if there is no such project or test. */
struct project *project_at(const char *dir);
struct test *test_named(const char *nodeid);

const struct suite *project_suite_of(const struct project *project, const struct test *test);
struct test *project_pick_test(const struct project *project);

static inline bool suite_is_uncollectable(const struct suite *suite)
{
	return suite->tests[0]->kind == TEST_UNCOLLECTABLE;
}

/* Returns the outcome that the execution has on a healthy machine. */
enum outcome execution_truth(const struct execution *execution);

/* Whether the test has another outcome the first time in a run than later. */
bool test_is_unsteady(const struct test *test);

static inline bool execution_fails_teardown(const struct execution *execution)
{
	return execution->test->kind == TEST_FAILS_TEARDOWN && execution->mishap == MISHAP_NONE;
}

/* Returns the message of an execution that has ended. Failures with the same message have the same signature. */
const char *execution_message(const struct execution *execution);

/* Returns the test's latest execution in that run, or NULL. */
const struct execution *test_last_execution(const struct test *test, const struct run *run);
