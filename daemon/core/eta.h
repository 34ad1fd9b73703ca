/*
 * eta.h - how much active time a run still needs.
 *
 * A test is forecast from its own history, scaled by how this run compares; failing that from its class, then its
 * suite, then from the spread of the other suites. docs/reference/performance.md has the backtest.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Durations, summed for their mean and variance. */
struct sample {
	double count, sum, squares;
};

struct eta_group {
	int suite;
	double open_history; /* seconds, of the open tests that have a history */
	int open_unknown;
	struct sample seen, history;
};

struct eta_suite {
	int open;
	bool isolated; /* each test has a process of its own */
	struct sample seen, history;
	double paired_count, paired_seconds, paired_history; /* of the finished tests that have a history */
};

struct eta {
	struct eta_group *groups; /* one for each class of tests */
	struct eta_suite *suites;
	size_t group_count, suite_count;
	int open, finished;
	double retry_seconds, retries;
	int retries_since; /* the value of `finished` when the count of retries began */
	double voids_on_shared_gpu;
	double alone_seconds, alone_expected; /* of tests that had a shared device to themselves */
	int listed;                           /* open tests that are in no group */
	double listed_seconds;
};

int eta_add_group(struct eta *eta, int suite);

/* `history` is below 0 for a test that has none. */
void eta_add_node(struct eta *eta, int group, double history);

/* `seconds` is below 0 if the test closes without having run. */
void eta_close_node(struct eta *eta, int group, double history, double seconds);

/* The same for one that had a shared device to itself, and so may have been quicker than the others. */
void eta_close_lone_node(struct eta *eta, int group, double history, double seconds);

/* Adds a test that the project lists as slow, or closes it if `change` is -1. It does not affect its suite's pace. */
void eta_count_listed(struct eta *eta, double seconds, int change);

/* An attempt has ended without giving its test a verdict. */
void eta_note_retry(struct eta *eta, double seconds);

/* Most failures so far were of a kind that is no longer retried. */
void eta_forget_retries(struct eta *eta);
void eta_drop(struct eta *eta);

struct eta_conditions {
	double slots;          /* With jobs of several widths, these three are averages over the work that is left. */
	double most_slots;     /* that --jobs auto may yet grow to */
	double shared_devices; /* 0 unless each device is shared by `jobs` slots */
	int jobs, repeat, batch_size;
	int serial, alone;  /* open tests that need a device to themselves; `alone` also a process each */
	int pending;        /* open tests that have run, and wait only for a check or a sample */
	double start_cost;  /* what a slot loses between batches */
	double already_run; /* of the tests that are running, up to what each was expected to take */
};

enum confidence { CONFIDENCE_LOW, CONFIDENCE_MEDIUM, CONFIDENCE_HIGH };

struct forecast {
	double fast, point, conservative;
	enum confidence confidence;
	int by_history, by_list, by_suite, by_others, left_out; /* open tests, by what their forecast rests on */
	double scale;                                           /* this run against the history */
};

/* A forecast, and the times at which its fast, point and conservative estimates end, given the run's windows. */
struct dated_forecast {
	struct forecast forecast;
	double finish[3];
};

/* Returns false if too little has run for a forecast. */
bool eta_forecast(const struct eta *eta, const struct eta_conditions *conditions, struct forecast *out);
