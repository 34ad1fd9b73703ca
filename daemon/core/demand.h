/* demand.h - whether a run has a use for devices. */
#pragma once

#include "daemon/core/queue.h"
#include "daemon/core/run_state.h"

struct demand {
	enum run_phase phase;
	const struct queue *queue; /* NULL until it is loaded */
	double start_cost;
	bool nothing_fits;         /* into what is left of the window */
	int held, wanted, per_job; /* GPUs; the cpu counts as one */
	int jobs;
	bool needs_other_domain; /* it has one, which some node must not run at */
};

bool demand_wants_more(const struct demand *demand);

/* Of one more holding than those that are `held`. `is_pending` if the cluster has yet to grant it. */
bool demand_keeps(const struct demand *demand, bool is_in_use, bool is_pending);
