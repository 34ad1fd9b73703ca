/* strategy.h - an experiment: a run that finds something out through trials. */
#pragma once

#include "daemon/engine/run.h"

struct trial_plan {
	struct strv nodes;
	bool runs_each;   /* in as many processes as that takes; otherwise one process must reach the last node */
	cJSON *variation; /* may be NULL; it is `variation` among the trial's facts, and launch.h says what acts */
};

/* It keeps what it knows in the store. `nodes` are the run's own, in order. */
struct strategy {
	const char *name;

	/* Fills the next trial, and returns true; or returns false, as it has its answer or awaits its live trials. */
	bool (*next)(struct run *run, const struct strv *nodes, struct trial_plan *plan);
	void (*learn)(struct run *run, const struct run *trial, enum trial_ending ending);

	/* `summary` is also the run's detail. */
	cJSON *(*answer)(const struct run *run, const struct strv *nodes);
};
