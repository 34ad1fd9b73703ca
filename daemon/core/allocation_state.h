/* allocation_state.h - the state machine of an allocation. Once it has begun to leave, it never works again. */
#pragma once

#include "daemon/core/run_state.h"

enum allocation_state {
	ALLOCATION_PENDING, /* The cluster has not granted it yet. */
	ALLOCATION_PROBING, /* It is a fenced GPU, taken only to be checked. */
	ALLOCATION_PROVING, /* Its first check has not passed yet. */
	ALLOCATION_WORKING,
	ALLOCATION_DRAINING,  /* Running tests may finish, but no more begin. */
	ALLOCATION_EVICTING,  /* Running tests are interrupted. */
	ALLOCATION_RETURNING, /* It runs no tests, or has lost them. */
	ALLOCATION_FAILED,
	ALLOCATION_GONE,
};

enum allocation_event {
	ALLOCATION_TICK,
	ALLOCATION_GRANTED,
	ALLOCATION_CHECK_PASSED,
	ALLOCATION_FAULTED,
	ALLOCATION_LOST, /* No worker can be started on it any more. */
};

struct allocation_facts {
	enum release release; /* how soon the run must give it up */
	bool is_needed;
	bool work_ran_out; /* It leaves only because no tests are left for it. */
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

/* How soon the slots of an allocation in this state must stop. */
enum release allocation_release(enum allocation_state state);

/* Whether the run counts as active on it. */
static inline bool allocation_is_working(enum allocation_state state)
{
	return state >= ALLOCATION_PROVING && state <= ALLOCATION_EVICTING;
}
