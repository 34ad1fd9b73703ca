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
};

#define SLOT_EACH(slot, run)                                                                                           \
	LIST_EACH(slot##_holding, (run)->holdings)                                                                     \
		LIST_EACH(slot, slot##_holding->slots)

void holding_take(struct run *run, struct grant grant);
void holding_free(struct holding *holding);

/* Steps its machine, and may free it. */
void holding_tick(struct holding *holding, const struct holding_facts *facts);

/* Fences what is sick, voids what is unsettled, and gives everything up. */
void holding_fail(struct holding *holding, device_set sick, const char *problem);

void holding_start_worker(struct slot *slot);
void holding_begin_check(struct slot *runner);
bool holdings_are_working(const struct run *run);
