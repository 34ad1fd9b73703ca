/* strategy.h - an experiment: a run that finds something out through trials, one after the other. */
#pragma once

#include "daemon/engine/run.h"

/* It keeps what it knows in the run's record. `nodes` are the run's own, in order. */
struct strategy {
	const char *name;

	/* Fills the nodes of the next trial, and returns true; or returns false, as it has its answer. */
	bool (*next)(struct run *run, const struct strv *nodes, struct strv *trial);
	void (*learn)(struct run *run, enum trial_ending ending);

	/* As the command prints it; `summary` is also the run's detail. */
	cJSON *(*answer)(const struct run *run, const struct strv *nodes);
};
