/* shared_gpu.h - how a run's processes share a device. */
#pragma once

#include "daemon/engine/run.h"

/* What keeps the thread pools of processes in company within the host's cores, where the user has not set it. */
cJSON *sharing_variables(const struct run *run);

void sharing_note_variables(struct run *run, const cJSON *variables);
void sharing_hear(struct run *run, const struct account *on_shared_gpu);

/* With --jobs auto, it sets the run's number of jobs; with one job, it measures the room for more. */
void sharing_advance(struct run *run, device_set held, bool all_slots_work);

/* How many processes a GPU of the run has hardware queues for; 0 if that is unknown. */
int sharing_contexts(const struct run *run, device_set held);

/* For the status; NULL with one job. */
cJSON *sharing_to_json(const struct run *run);
