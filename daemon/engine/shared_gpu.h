/* shared_gpu.h - running several of a run's processes on one GPU: measuring for --jobs auto, and limiting threads. */
#pragma once

#include "daemon/engine/run.h"

/* The variables that keep all processes' thread pools within the host's cores, except those that the user has set. */
cJSON *shared_gpu_variables(const struct run *run);

/* Records the variables that a process was given, for the run's report. */
void shared_gpu_note_variables(struct run *run, const cJSON *variables);

/* Counts the signs of too many jobs in an attempt that shared its GPU. */
void shared_gpu_note_attempt(struct run *run, const struct observation *seen);

/* With --jobs auto, it sets the run's number of jobs; with one job, it measures how many more would fit. */
void shared_gpu_advance(struct run *run, device_set held, bool all_slots_work);

/* How many processes a GPU of the run has hardware queues for; 0 if that is unknown. */
int shared_gpu_contexts(const struct run *run, device_set held);

/* For the status; NULL with one job. */
cJSON *shared_gpu_to_json(const struct run *run);
