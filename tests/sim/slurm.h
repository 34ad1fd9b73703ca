/* slurm.h - a cluster of one-GPU hosts. A job is the worker behind an srun, and has its pid for an id. */
#pragma once

#include "tests/sim/worker.h"

void slurm_set_time_limit(double seconds);

void slurm_submit(struct worker *worker, char *const *argv);
void slurm_preempt(struct worker *worker);

/* Its host has frozen, so Slurm will end the job in time. */
void slurm_notice_silence(struct worker *worker);

/* What a script of squeue and scancel prints, given a job's id or name. */
const char *slurm_answer(const char *script, const char *argument);
