/* allocation_state.h - the life of one job's worth of devices. A holding that has begun to leave never comes back. */
#pragma once

#include "daemon/core/run_state.h"

enum allocation_state {
	ALLOCATION_PENDING, /* the cluster has not granted it */
	ALLOCATION_PROBING, /* a fenced GPU, taken only to be checked */
	ALLOCATION_PROVING, /* its first check has not passed */
	ALLOCATION_WORKING,
	ALLOCATION_DRAINING,  /* its running nodes may end */
	ALLOCATION_EVICTING,  /* they are interrupted */
	ALLOCATION_RETURNING, /* it has none, or they are lost */
	ALLOCATION_FAILED,
	ALLOCATION_GONE,
};

enum allocation_event {
	ALLOCATION_TICK,
	ALLOCATION_GRANTED,
	ALLOCATION_CHECK_PASSED,
	ALLOCATION_FAULTED,
	ALLOCATION_LOST, /* no worker can be had on it */
};

struct allocation_facts {
	enum release release; /* the run's */
	bool is_needed;
	bool work_ran_out; /* and the run would otherwise go on */
	bool is_checking, has_open_slots;
};

enum {
	ALLOCATION_DO_FENCE = 1,
	ALLOCATION_DO_UNFENCE = 2,
	ALLOCATION_DO_FINAL_CHECK = 4,
	ALLOCATION_DO_RELEASE = 8,
};

struct allocation_step {
	enum allocation_state next;
	unsigned actions;
};

struct allocation_step allocation_step(enum allocation_state state, enum allocation_event event,
				       const struct allocation_facts *facts);

/* What it asks of its slots. */
enum release allocation_release(enum allocation_state state);

/* Whether the run counts as active on it. */
static inline bool allocation_is_working(enum allocation_state state)
{
	return state >= ALLOCATION_PROVING && state <= ALLOCATION_EVICTING;
}
