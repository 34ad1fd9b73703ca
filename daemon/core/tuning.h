/*
 * tuning.h - how many jobs --jobs auto runs on each device.
 *
 * It measures for a period, doubles the jobs if there are resources for that, and steps back if it did not pay.
 */
#pragma once

#include <stdbool.h>

/* What keeps it from running more jobs. */
enum bottleneck {
	BOTTLENECK_MEASURING,
	BOTTLENECK_LIMIT,
	BOTTLENECK_CPU,
	BOTTLENECK_MEMORY,
	BOTTLENECK_GPU_MEMORY,
	BOTTLENECK_GPU_QUEUES,
	BOTTLENECK_NO_GAIN,
	BOTTLENECK_OUT_OF_MEMORY,
	BOTTLENECK_STRETCHED,
	BOTTLENECK_OVERSUBSCRIBED,
	BOTTLENECK_COUNT,
};

/* Running totals. */
struct tuning_counts {
	double time;
	int finished, out_of_memory, oversubscribed;
	double seconds, expected_seconds; /* of tests that have a history */
	double cpu_busy, cpu_all;         /* the host's, in any unit; 0 if unknown */
};

struct tuning_facts {
	struct tuning_counts counts;
	int most, devices, cores;
	int contexts; /* the processes that a GPU has queues for; 0 if unknown */
	double start_cost;
	double free_memory, process_memory, gpu_memory_share; /* 0 if unknown */
};

struct tuning {
	int jobs; /* 0 before the first step */
	enum bottleneck bottleneck;
	struct tuning_counts since; /* the start of this period */
	int jobs_before;            /* what `jobs` was, if the last period raised it; or 0 */
	double rate_before;
	int periods_to_hold;
};

/* Whether it is time for a step. It does not read the CPU's counts, which are costly to get. */
bool tuning_is_due(const struct tuning *tuning, const struct tuning_counts *counts, double start_cost);
void tuning_step(struct tuning *tuning, const struct tuning_facts *facts);

/* What a run with one job has left unused. */
struct headroom {
	double seconds, job_seconds;
};

/* A run with one job calls this in place of tuning_step, so that its report can suggest more jobs. */
void tuning_observe(struct tuning *tuning, const struct tuning_facts *facts, struct headroom *headroom);

/* How many jobs would have fitted, on average; 0 if that is unknown. */
int headroom_jobs(struct headroom headroom);

/* The devices are not all at work, so this period would say nothing. */
void tuning_restart_period(struct tuning *tuning);
