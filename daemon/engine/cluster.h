/* cluster.h - slots as Slurm jobs. srun's exit status proves nothing, so Slurm is asked. */
#pragma once

#include "daemon/engine/slot.h"

struct remote *cluster_start_worker(struct slot *slot, const struct remote_handlers *handlers);

/* Whether to put another job in Slurm's queue now. */
bool cluster_may_ask(const struct run *run);

/* Finds out why, and makes sure that the job is gone, before the slot may close. */
void cluster_job_ended(struct slot *slot, const struct remote_end *end);

/* Keeps Slurm's reason for a wait up to date. */
void cluster_advance(struct run *run);
void cluster_avoid_host(struct run *run, const char *host, const char *problem);

/* Cancels every job of the run. None is asked for until that is done. */
void cluster_cancel_leftovers(struct run *run);
