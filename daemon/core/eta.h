/*
 * eta.h - how much active time a run still needs.
 *
 * A test is forecast from a duration that was known beforehand (eta_prior.h); failing that from its class, then its
 * suite, then from the spread of the other suites. A suite is a file here, even where many files share a process.
 * docs/reference/performance.md has the backtest.
 */
#pragma once

#include <stdbool.h>

#include "daemon/core/eta_prior.h"

struct eta_group {
	int suite;
	int open_unknown;
	struct sample seen, priors[ETA_SCALED_SOURCES];
};

/* What shares a process with a suite's tests. */
enum eta_process { ETA_PROCESS_PER_SUITE, ETA_PROCESS_PER_TEST, ETA_PROCESS_PER_SESSION };

struct eta_suite {
	int open;
	enum eta_process process;
	struct sample seen, priors[ETA_SCALED_SOURCES];
};

struct eta {
	struct eta_group *groups; /* one for each class of tests */
	struct eta_suite *suites;
	struct file_priors *priors[ETA_SCALED_SOURCES]; /* each is parallel to `suites` */
	size_t group_count, suite_count;
	int open, finished;
	double retry_seconds, retries;
	int retries_since; /* the value of `finished` when the count of retries began */
	double voids_on_shared_gpu;
	double alone_seconds, alone_expected; /* of tests that had a shared device to themselves */
	int listed;                           /* open tests of ETA_LISTED, which `open` leaves out */
	double listed_seconds;
};

void eta_add_suite(struct eta *eta, enum eta_process process);

/* Adds a class to the last suite, and returns its index. */
int eta_add_class(struct eta *eta);
void eta_add_test(struct eta *eta, int group, struct eta_prior prior);

/* `seconds` is below 0 if the test closes without having run. */
void eta_close_test(struct eta *eta, int group, struct eta_prior prior, double seconds);

/* The same for one that had a shared device to itself, and so may have been quicker than the others. */
void eta_close_lone_test(struct eta *eta, int group, struct eta_prior prior, double seconds);

/* An attempt has ended without giving its test a verdict. */
void eta_note_retry(struct eta *eta, double seconds);

/* Most failures so far were of a kind that is no longer retried. */
void eta_forget_retries(struct eta *eta);
void eta_drop(struct eta *eta);

struct eta_conditions {
	double slots;          /* With jobs of several widths, these three are averages over the work that is left. */
	double most_slots;     /* that --jobs auto may yet grow to */
	double shared_devices; /* 0 unless each device is shared by `jobs` slots */
	int jobs, repeat, retries, batch_size;
	int serial;             /* open tests that need a device to themselves */
	int alone;              /* open tests that need a whole hive to themselves */
	int lone_starts;        /* the processes that both kinds need */
	double lone_start_cost; /* what one of those takes to start, since no spare may run beside them */
	int pending;            /* open tests that have run, and wait only for a check or a sample */
	double start_cost;      /* what a slot loses between batches */
	int starts;             /* how many batches `start_cost` was measured on */
	double test_cost;       /* what a slot loses between two tests of a batch */
	double already_run;     /* of the tests that are running, up to what each was expected to take */
};

enum confidence { CONFIDENCE_LOW, CONFIDENCE_MEDIUM, CONFIDENCE_HIGH };

struct forecast {
	double fast, point, conservative;
	enum confidence confidence;
	/* The open tests, by what their forecast rests on. */
	int by_prior[ETA_SCALED_SOURCES], by_list, by_suite, by_others, left_out;
	double scales[ETA_SCALED_SOURCES]; /* this run against the priors */
};

/* A forecast, and the times at which its fast, point and conservative estimates end, given the run's windows. */
struct dated_forecast {
	struct forecast forecast;
	double finish[3];
};

/* Returns false if too little has run for a forecast. */
bool eta_forecast(const struct eta *eta, const struct eta_conditions *conditions, struct forecast *out);
