/* shared_gpu.h - running several of a run's processes on one GPU: measuring for --jobs auto, and limiting threads. */
#pragma once

#include "daemon/engine/run.h"

/* How many threads each process may have, so that all of them together keep within the host's cores. */
int shared_gpu_threads(const struct run *run);

/* Counts the signs of too many jobs in an attempt that shared its GPU. */
void shared_gpu_note_attempt(struct run *run, const struct observation *seen);

/* With --jobs auto, it sets the run's number of jobs; with one job, it measures how many more would fit. */
void shared_gpu_advance(struct run *run, device_set held, bool all_slots_work);

/* How many processes a GPU of the run has hardware queues for; 0 if that is unknown. */
int shared_gpu_contexts(const struct run *run, device_set held);

/* Why --jobs auto does not use more jobs. */
struct job_limit {
	const char *name, *text;
};
struct job_limit shared_gpu_limit(const struct run *run);
