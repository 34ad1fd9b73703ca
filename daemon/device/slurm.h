/* slurm.h - slots as Slurm jobs. srun's exit status proves nothing, so Slurm is asked. */
#pragma once

#include "daemon/device/device.h"

extern const struct device_ops SLURM_OPS;

/* Keeps Slurm's reason for a wait up to date. */
void slurm_advance(struct pool *pool, bool is_waiting);

/* Cancels every job of the campaign. None is asked for until that is done. */
void slurm_cancel_leftovers(struct pool *pool);
void slurm_forget_questions(struct pool *pool);
