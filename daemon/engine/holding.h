/*
 * holding.h - the devices that a run holds, and what their workers say.
 *
 * A holding is one job's worth of devices with --jobs slots; or one fenced GPU that is being probed; or one Slurm job.
 */
#pragma once

#include "daemon/core/holding.h"
#include "daemon/engine/check.h"
#include "daemon/engine/slot.h"
#include "daemon/engine/unsettled.h"

struct holding {
	struct holding *next;
	struct run *run;
	struct grant grant;
	enum holding_state state;
	int jobs;
	struct slot *slots;
	struct check check;
	struct unsettled unsettled;
	bool check_awaits_neighbours;         /* it has passed, but theirs may yet show a reset */
	double check_passed_at, failed_since; /* the second: of its oldest failure that waits; 0 if none does */
	device_set hive;                      /* with its own */
	long last_fault_heard;
};

#define SLOT_EACH(slot, run)                                                                                           \
	LIST_EACH(slot##_holding, (run)->holdings)                                                                     \
		LIST_EACH(slot, slot##_holding->slots)

void holding_take(struct run *run, struct grant grant);

/* Until it has that many. */
void holding_add_slots(struct holding *holding, int jobs);
void holding_free(struct holding *holding);

/* Steps its machine, and may free it. */
void holding_tick(struct holding *holding, const struct holding_facts *facts);

/* Fences what is sick, voids what is unsettled, and gives everything up. */
void holding_fail(struct holding *holding, struct sickness sickness);

void holding_start_worker(struct slot *slot);
void holding_begin_check(struct slot *runner);

/* The check has passed, and nothing else is in doubt. */
void holding_conclude_check(struct holding *holding);
bool holdings_are_working(const struct run *run);
