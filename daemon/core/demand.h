/* demand.h - whether a run has a use for devices. */
#pragma once

#include "daemon/core/queue.h"
#include "daemon/core/run_state.h"

struct demand {
	enum run_phase phase;
	const struct queue *queue; /* NULL until it is loaded */
	double start_cost;
	bool nothing_fits;         /* No test fits into what is left of the window. */
	int held, wanted, per_job; /* GPUs; the cpu counts as one */
	int jobs;
	bool needs_other_domain; /* It holds one failure domain, and some test must avoid that one. */
};

bool demand_wants_more(const struct demand *demand);

/* Whether to keep one allocation beyond those that are `held`. `is_pending` if the cluster has yet to grant it. */
bool demand_keeps(const struct demand *demand, bool is_in_use, bool is_pending);

/*
 * A test must avoid the only failure domain that the run holds, and has been passed over since then, or 0. Returns
 * whether it should wait, because the run may be about to get another domain.
 */
bool demand_awaits_other_domain(enum wait_reason wait_reason, double passed_over_since, double now);
