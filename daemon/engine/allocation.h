/*
 * allocation.h - the devices that a run holds, and the messages of the workers on them.
 *
 * An allocation is the GPUs of one job, with --jobs slots; or the cpu; or one Slurm job; or a fenced GPU to be probed.
 * Its slots run only the tests that need as many GPUs as it has.
 */
#pragma once

#include "daemon/core/allocation_state.h"
#include "daemon/engine/check.h"
#include "daemon/engine/slot.h"

/* What the latest plan (widths.h) has decided. */
enum allocation_fate {
	FATE_STAYS,
	FATE_FINISHES_PIECES, /* It makes way for a wider job, but its slots' pieces must not be cut short. */
	FATE_LEAVES,
};

struct allocation {
	struct allocation *next;
	struct run *run;
	struct grant grant;
	enum allocation_state state;
	enum allocation_fate fate;
	int jobs;
	struct slot *slots;
	struct check check;
	struct gpu_watch gpu;
	device_set hive; /* its GPUs, and those that are reset with them */
	long last_fault_seen;
};

#define SLOT_EACH(slot, run)                                                                                           \
	LIST_EACH(slot##_allocation, (struct allocation *)run_view(run).allocations)                                   \
		LIST_EACH(slot, slot##_allocation->slots)

void allocation_take(struct run *run, struct grant grant);

/* Adds slots until the allocation has `jobs` of them. */
void allocation_add_slots(struct allocation *allocation, int jobs);
void allocation_free(struct allocation *allocation);

/* Steps the allocation's machine. It frees the allocation once all its slots are closed. */
void allocation_tick(struct allocation *allocation, const struct allocation_facts *facts);

/* Fences the faulty devices, judges the pending attempts accordingly, and begins to give the allocation up. */
void allocation_fail(struct allocation *allocation, struct device_fault device_fault);

void allocation_start_worker(struct slot *slot);
void allocation_begin_check(struct slot *runner);

/* Tells the judge of an event, and settles the attempts that this releases. Ticks are left to neighbours.h. */
void allocation_watch(struct allocation *allocation, enum gpu_event event);
bool allocations_are_working(const struct run *run);
