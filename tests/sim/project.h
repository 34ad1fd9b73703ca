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
	TEST_UNCOLLECTABLE,       /* A file that cannot be imported, which counts as one test. */
	TEST_LOOKALIKE,           /* A victim whose failure has the message of TEST_FAILS. */
	TEST_SKIPS_AFTER_FAILURE, /* It passes, but skips if any test has failed in its process. */
	TEST_KIND_COUNT,
};

/* What kept an execution from having the planted outcome. */
enum mishap {
	MISHAP_NONE,
	MISHAP_SICK_GPU,
	MISHAP_CORRUPT_GPU,
	MISHAP_SHARED_GPU,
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
	int boot;
	double began, ended; /* `ended` is infinite while it runs. */
	enum outcome outcome;
	enum mishap mishap;
};

struct test {
	char *nodeid;
	enum test_kind kind;
	double seconds;
	bool serial;
	const struct test *polluter;
	struct execution *executions; /* Newest first. */
	struct test_record *records;  /* What each run has stored about it. */
};

struct suite {
	char *file;
	struct test **tests;
	size_t count;
};

struct project {
	char *dir;
	int revision;
	double import_seconds, interpreter_back_at;

	/* Each test ends with `gpu_share` of its time on the GPU, which serves one test at a time. */
	double gpu_share, gpu_free_at;

	struct suite *suites;
	size_t suite_count;
};

/* Creates a project under `folder`, with a few small suites of random kinds of test. */
struct project *project_generate(const char *folder);

/* Creates a project whose tests pass, skip or fail, except for `culprits` tests that break their GPU. */
struct project *project_of_plain_tests(const char *folder, int files, int culprits);

/*
 * Creates a project in which most tests fail with one message. A few others fail only because of an earlier test, and
 * so may all the tests at the end of a file.
 */
struct project *project_of_bad_build(const char *folder);

/*
 * Creates a project that takes `seconds` in all and nearly all passes. The file at `sizes_path` lists the number of
 * tests of each suite.
 */
struct project *project_of_sizes(const char *folder, const char *sizes_path, double seconds);

/* Both return NULL if there is no such project or test. */
struct project *project_at(const char *dir);
struct test *test_named(const char *nodeid);

struct test *project_pick_test(const struct project *project);

static inline bool suite_is_uncollectable(const struct suite *suite)
{
	return suite->tests[0]->kind == TEST_UNCOLLECTABLE;
}

/* Returns the outcome that the execution has on a healthy machine. */
enum outcome execution_truth(const struct execution *execution);
