/*
 * packing.h - how a run divides its GPUs among jobs of different widths. A job's width is its number of GPUs.
 *
 * The widest jobs are placed first, and narrower ones fill the gaps. A job changes its width only by giving up its
 * GPUs, which costs a new worker and new checks, so this order also keeps those changes few: as wide work runs out, its
 * GPUs go to narrower jobs, and nobody waits. Wide work that turns up later has narrower jobs stopped for it.
 *
 * The plan is made anew in each cycle, from the present facts.
 */
#pragma once

#include "daemon/core/devices.h"
#include "proto/limits.h"

enum job_use {
	JOB_LEAVING, /* It runs no further tests, whatever the plan says. */
	JOB_UNUSED,
	JOB_STANDING_BY, /* It has nothing to do now, but may yet get a share of another job's tests. */
	JOB_HAS_WORK,    /* There are tests that it can take. */
	JOB_AT_WORK,
};

/* The GPUs that the run holds for one job. */
struct held_job {
	int width;
	device_set devices;
	enum job_use use;
	bool is_kept; /* This is set by packing_plan. */
};

/* What a run would do with jobs of one width. */
struct width_demand {
	int more;     /* how many jobs it has work for, beside those that it holds */
	int entitled; /* Until it has this many, narrower jobs are stopped for them. */
};

struct packing {
	struct held_job *jobs; /* the oldest first */
	size_t job_count;
	struct width_demand widths[MAX_GPUS + 1];
	int most_gpus;
	bool one_at_a_time;

	/* Without `hives`, the plan only counts GPUs, and leaves their choice to the pool or the cluster. */
	const device_set *hives; /* of each GPU */
	device_set reach;        /* those that are free, and those of the run's own that it may have again */
};

struct packing_plan {
	int width;          /* of the job to ask for now; 0 for none */
	device_set devices; /* the GPUs for it, or 0 for any */
	device_set awaited; /* all that are meant for new jobs, some of which other jobs may still have to leave */
};

struct packing_plan packing_plan(const struct packing *packing);
