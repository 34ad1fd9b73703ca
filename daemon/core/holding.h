/* holding.h - the life of one job's worth of devices. A holding that has begun to leave never comes back. */
#pragma once

#include "daemon/core/run.h"

enum holding_state {
	HOLDING_PENDING, /* the cluster has not granted it */
	HOLDING_PROBING, /* a fenced GPU, taken only to be checked */
	HOLDING_PROVING, /* its first check has not passed */
	HOLDING_WORKING,
	HOLDING_DRAINING,  /* its running nodes may end */
	HOLDING_EVICTING,  /* they are interrupted */
	HOLDING_RETURNING, /* it has none, or they are lost */
	HOLDING_FAILED,
	HOLDING_GONE,
};

enum holding_event {
	HOLDING_TICK,
	HOLDING_GRANTED,
	HOLDING_CHECK_PASSED,
	HOLDING_SICKENED,
	HOLDING_LOST, /* no worker can be had on it */
};

struct holding_facts {
	enum release release; /* the run's */
	bool is_needed;
	bool work_ran_out; /* and the run would otherwise go on */
	bool is_checking, has_open_slots;
};

enum {
	HOLDING_DO_FENCE = 1,
	HOLDING_DO_UNFENCE = 2,
	HOLDING_DO_FINAL_CHECK = 4,
	HOLDING_DO_RELEASE = 8,
};

struct holding_step {
	enum holding_state next;
	unsigned actions;
};

struct holding_step holding_step(enum holding_state state, enum holding_event event, const struct holding_facts *facts);

/* What it asks of its slots. */
enum release holding_release(enum holding_state state);

/* Whether the run counts as active on it. */
static inline bool holding_is_working(enum holding_state state)
{
	return state >= HOLDING_PROVING && state <= HOLDING_EVICTING;
}
