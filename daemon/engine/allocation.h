/*
 * allocation.h - the devices that a run holds, and what their workers say.
 *
 * A holding is one job's worth of devices with --jobs slots; or one fenced GPU that is being probed; or one Slurm job.
 */
#pragma once

#include "daemon/core/allocation_state.h"
#include "daemon/engine/check.h"
#include "daemon/engine/pending_attempts.h"
#include "daemon/engine/slot.h"

struct allocation {
	struct allocation *next;
	struct run *run;
	struct grant grant;
	enum allocation_state state;
	int jobs;
	struct slot *slots;
	struct check check;
	struct pending_attempts pending;
	bool check_awaits_neighbours;         /* it has passed, but theirs may yet show a reset */
	double check_passed_at, failed_since; /* the second: of its oldest failure that waits; 0 if none does */
	device_set hive;                      /* with its own */
	long last_fault_heard;
};

#define SLOT_EACH(slot, run)                                                                                           \
	LIST_EACH(slot##_allocation, (run)->allocations)                                                               \
		LIST_EACH(slot, slot##_allocation->slots)

void allocation_take(struct run *run, struct grant grant);

/* Until it has that many. */
void allocation_add_slots(struct allocation *allocation, int jobs);
void allocation_free(struct allocation *allocation);

/* Steps its machine, and may free it. */
void allocation_tick(struct allocation *allocation, const struct allocation_facts *facts);

/* Fences what is sick, voids what is unsettled, and gives everything up. */
void allocation_fail(struct allocation *allocation, struct device_fault device_fault);

void allocation_start_worker(struct slot *slot);
void allocation_begin_check(struct slot *runner);

/* The check has passed, and nothing else is in doubt. */
void allocation_conclude_check(struct allocation *allocation);
bool allocations_are_working(const struct run *run);
