/* tuning.h - how many jobs --jobs auto runs on each device. */
#pragma once

#include <stdbool.h>

/* Why it has no more. */
enum restraint {
	RESTRAINT_MEASURING,
	RESTRAINT_LIMIT,
	RESTRAINT_CPU,
	RESTRAINT_MEMORY,
	RESTRAINT_GPU_MEMORY,
	RESTRAINT_GPU_QUEUES,
	RESTRAINT_NO_GAIN,
	RESTRAINT_OUT_OF_MEMORY,
	RESTRAINT_STRETCHED,
	RESTRAINT_OVERSUBSCRIBED,
	RESTRAINT_COUNT,
};

/* Running totals. */
struct tuning_counts {
	double time;
	int finished, out_of_memory, oversubscribed;
	double seconds, expected_seconds; /* of nodes that have a history */
	double cpu_busy, cpu_all;         /* the host's, in any unit; 0 if unknown */
};

struct tuning_facts {
	struct tuning_counts counts;
	int most, devices, cores;
	int contexts; /* that a GPU has queues for; 0 if unknown */
	double start_cost;
	double free_memory, process_memory, gpu_memory_share; /* 0 if unknown */
};

struct tuning {
	int jobs; /* 0 before the first step */
	enum restraint restraint;
	struct tuning_counts since; /* the start of this period */
	int jobs_before;            /* if the last period ended in growth; else 0 */
	double rate_before;
	int periods_to_hold;
};

/* Whether it is time for a step. Only the CPU's counts are not needed to tell. */
bool tuning_is_due(const struct tuning *tuning, const struct tuning_counts *counts, double start_cost);
void tuning_step(struct tuning *tuning, const struct tuning_facts *facts);

/* What a run with one job has left unused. */
struct headroom {
	double seconds, job_seconds;
};

/* Instead of a step, for such a run. */
void tuning_observe(struct tuning *tuning, const struct tuning_facts *facts, struct headroom *headroom);

/* The jobs that it had room for, on average; 0 if that is unknown. */
int headroom_jobs(struct headroom headroom);

/* The devices are not all at work, so this period would say nothing. */
void tuning_restart_period(struct tuning *tuning);
