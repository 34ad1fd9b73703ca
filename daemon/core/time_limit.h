/*
 * time_limit.h - what --time-limit decides: when work stops, what is left out to use the time well, and what becomes of
 * the tests that are still open at the end.
 *
 * A limit is like one window that opens at the submission, and after which no other comes. It goes by the wall clock,
 * because the CI job that waits for the run is also charged for a queue, a pause and a restart of the daemon.
 */
#pragma once

#include "daemon/core/queue.h"
#include "daemon/core/window.h"

/* A run that has tested nothing gets a failure outside the tests whose message begins with this. */
#define NOTHING_RAN "no test ran to its end within the time limit"

struct time_limit {
	double seconds; /* 0 if the run has no limit */
	double ends;    /* by the wall clock; INFINITY without a limit */
	struct stop stop;
};

struct time_limit time_limit_of(double seconds, double submitted);

/* How long a command that comes before the tests may take from `now`, if it would otherwise get `usual`. */
double time_limit_timeout(const struct time_limit *limit, double usual, double now);

/* Whether the test is open, and no process has it or has reported on it. */
bool time_limit_is_untried(const struct queue *queue, int node);

/* Whether the test is untried and, by its history, would only be interrupted. The tests behind it then get its time. */
bool time_limit_passes_over(const struct time_limit *limit, const struct queue *queue, int node, double now);

/*
 * Retries, and the attempts that clear a doubt, may wait until all first attempts are over, which under a limit is
 * never. This returns the time from which the run must start no new test, so that they fit; INFINITY if none waits. It
 * is never before time_limit_earliest_retries.
 */
double time_limit_retries_at(const struct time_limit *limit, const struct queue *queue, double start_cost, int slots);
double time_limit_earliest_retries(const struct time_limit *limit);

/*
 * The verdict of a test that is still open at the end, or none if it is `not_run`. `doubted` is the id of a failed
 * attempt that did not count, or 0, and `doubt` is that attempt's cause.
 */
struct decision time_limit_verdict(const struct ledger *ledger, int repeat, long doubted, enum cause doubt);
