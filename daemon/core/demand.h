/* demand.h - what use a run has for jobs of each width, given its queue. packing.h decides which of them it gets. */
#pragma once

#include "daemon/core/packing.h"
#include "daemon/core/queue.h"
#include "daemon/core/run_state.h"

struct demand {
	enum run_phase phase;
	struct queue *queue; /* NULL until it is loaded */
	int discovery_width;
	double start_cost;
	int jobs;               /* the slots on each allocation */
	double time_left;       /* No job is begun for tests that are known to take longer. */
	width_set out_of_time;  /* No test of these widths fits into what is left of the window. */
	width_set needs_second; /* Some test of each of these widths must avoid the GPUs of a job that it holds. */
	double now;
	const double *last_held; /* for each width, when the run last had such a job; or 0 */
};

/* Whether the run has jobs or tests of more than one width. */
bool demand_is_mixed(const struct queue *queue, const struct packing *packing);

/*
 * Fills in the packing's `widths`, and decides the use of each idle job. The caller has marked those that are granted
 * JOB_STANDING_BY, and those that a cluster has yet to grant JOB_UNUSED.
 */
void demand_assess(const struct demand *demand, struct packing *packing);

/* Whether all the work that could begin now is of widths that are out of time. */
bool demand_nothing_fits(const struct queue *queue, width_set out_of_time);

/* How many jobs will run at once on these GPUs, on average over the work that is left. */
double demand_jobs_at_once(const struct queue *queue, int gpus, double start_cost);

/*
 * A test must avoid the only failure domain that the run holds, and has been passed over since then, or 0. Returns
 * whether it should wait, because the run may be about to get another domain.
 */
bool demand_awaits_other_domain(enum wait_reason wait_reason, double passed_over_since, double now);
