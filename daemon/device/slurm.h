/* slurm.h - runs each worker as a Slurm job. srun's exit status does not tell why a job ended, so we ask squeue. */
#pragma once

#include "daemon/device/device.h"

extern const struct device_ops SLURM_OPS;

/* While the run waits, keeps Slurm's reason for that up to date. Call it in each cycle. */
void slurm_advance(struct pool *pool, bool is_waiting);

/* Cancels every job of the campaign. No new job is requested until that is done. */
void slurm_cancel_leftovers(struct pool *pool);

/* Call it before the pool is freed, so that commands which are still running do not call back. */
void slurm_abandon_commands(struct pool *pool);
