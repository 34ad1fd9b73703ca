/* project.h - test suites whose every outcome is planted, and the record of each time that a test really ran. */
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
	TEST_FLAKY,               /* fails the first time in each run */
	TEST_VICTIM,              /* fails after its polluter in the same process */
	TEST_SLOW,                /* passes, but may outlast a window or an allocation */
	TEST_LACKS_KERNEL,        /* fails, printing the default stop pattern */
	TEST_BREAKS_GPU,          /* fails, and leaves its GPU sick */
	TEST_KILLS_WORKER,        /* and so never ends */
	TEST_MINDS_COMPANY,       /* passes alone on its GPU, and otherwise fails */
	TEST_GUARDED,             /* fails alone on its GPU, and otherwise skips for lack of memory */
	TEST_UNCOLLECTABLE,       /* a file that cannot be imported, which is its own node */
	TEST_LOOKALIKE,           /* a victim whose failure reads like that of TEST_FAILS */
	TEST_SKIPS_AFTER_FAILURE, /* passes, unless any test has failed in its process */
	TEST_KIND_COUNT,
};

/* What kept an execution from showing the planted truth. */
enum mishap {
	MISHAP_NONE,
	MISHAP_SICK_GPU,
	MISHAP_LYING_GPU,
	MISHAP_COMPANY,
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
	struct execution *next; /* the one before, of the same test */
	struct test *test;
	const struct run *run; /* for a trial, its bisection */
	const struct worker *worker;
	const struct pytest *process;
	bool is_workers_first;
	bool on_shared_gpu, shared_gpu; /* the first: in its hive */
	int boot;
	double began, ended; /* `ended` is infinite while it runs */
	enum outcome outcome;
	enum mishap mishap;
};

struct test {
	char *nodeid;
	enum test_kind kind;
	double seconds;
	bool serial;
	const struct test *polluter;
	struct execution *executions; /* newest first */
	struct entry *entries;        /* what each run has recorded of it */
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
	double gpu_share, gpu_free_at; /* each test ends with that share of its time on the GPU, one at a time */
	struct suite *suites;
	size_t suite_count;
};

/* Creates it under `folder`, with a few small suites. */
struct project *project_invent(const char *folder);

/* Files of tests that pass, skip or fail, among which `culprits` break their GPU. */
struct project *project_of_plain_tests(const char *folder, int files, int culprits);

/* Files in which most tests fail in one way. A few, or all from some point on, are only victims of an earlier one. */
struct project *project_of_bad_build(const char *folder);

/* A campaign of `seconds` in all, nearly all of it passing, whose suites have the sizes that a file lists. */
struct project *project_of_sizes(const char *folder, const char *sizes_path, double seconds);

/* NULL if there is none. */
struct project *project_at(const char *dir);
struct test *test_named(const char *nodeid);

struct test *project_pick_test(const struct project *project);

static inline bool suite_is_uncollectable(const struct suite *suite)
{
	return suite->tests[0]->kind == TEST_UNCOLLECTABLE;
}

/* What comes of it on a healthy machine. */
enum outcome execution_truth(const struct execution *execution);
