/*
 * diagnosis.h - choosing the trials of a diagnosis, and learning from them. All that it knows is in the store.
 *
 * Each cluster has one trial at a time. A bisection is a diagnosis of one test that looks only for a polluter.
 */
#pragma once

#include "daemon/engine/run.h"
#include "daemon/model/trial_spec.h"

/* Fills the next trial and returns true. Returns false if each cluster is finished, or awaits a live trial. */
bool diagnosis_next(struct run *run, struct trial_spec *trial);

/* Records the results of a trial that is over. */
void diagnosis_learn(struct run *run, const struct run *trial);

/* Gives the run its answer, which ends it. */
void diagnosis_conclude(struct run *run);
