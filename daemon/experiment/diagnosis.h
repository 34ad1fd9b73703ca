/*
 * diagnosis.h - working through a casebook, a case on each device. All that it knows is in the store.
 *
 * A bisection is a diagnosis of one test that looks only for a polluter.
 */
#pragma once

#include "daemon/core/trial.h"
#include "daemon/engine/run.h"

struct trial_plan {
	struct strv nodes;
	bool runs_each; /* in as many processes as that takes; otherwise one process must reach the last node */
	struct variation variation;
};

/* Fills the next trial, and returns true; or returns false, as it has its answer or awaits its live trials. */
bool diagnosis_next(struct run *run, struct trial_plan *plan);
void diagnosis_learn(struct run *run, const struct run *trial, enum trial_ending ending);

/* Its `summary` is also the run's detail. */
cJSON *diagnosis_answer(const struct run *run);
