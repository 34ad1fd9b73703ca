/*
 * cutoff.h - carries out a run's --time-limit, as core/time_limit.h decides it.
 *
 * A test that is left out is closed only in memory at first. The store calls it `not_run` once the run has nothing else
 * open, so a restart decides anew, and leaving out thousands of tests does not hold up the loop.
 */
#pragma once

#include "daemon/core/time_limit.h"

struct run;

struct cutoff {
	struct time_limit limit;
	bool time_is_up;
	bool only_retries; /* No test gets its first attempt any more. */
	double next_look;  /* when to work that out again, by the monotonic clock */
	bool has_unstored; /* Tests have been left out that the store still has as pending. */
	long stored_up_to; /* the key of the last test that the store has been told of */
	bool is_concluded;
};

/* Call these in each cycle, before and after the run's allocations are driven. */
void cutoff_follow_clock(struct run *run);
void cutoff_conclude(struct run *run);

/* Says what the limit has cost a run that has completed, or is NULL. The caller frees it. */
char *cutoff_explain(const struct run *run);
