/*
 * slurm.h - a cluster of hosts that each run one job, on GPUs that fail together. A job is a worker started through
 * srun, and its id is the worker's pid.
 */
#pragma once

#include "tests/sim/worker.h"

void slurm_set_time_limit(double seconds);

void slurm_submit(struct worker *worker, char *const *argv);
void slurm_preempt(struct worker *worker);

/* Call this when the worker's host has frozen. Slurm ends the job after its node timeout. */
void slurm_notice_silence(struct worker *worker);

/* Returns what the daemon's script of squeue and scancel would print. `argument` is a job's id or name. */
const char *slurm_answer(const char *script, const char *argument);
