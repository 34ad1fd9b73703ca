/* batch_state.h - the life of one test process: discovery, a spare, or a batch of nodes. */
#pragma once

#include <stdbool.h>

enum batch_state {
	BATCH_DISCOVERING,
	BATCH_DISCOVERY_KILLED,
	/* These may hold leases. */
	BATCH_STARTING,
	BATCH_RUNNING,
	BATCH_AWAITING_CHECK, /* after a failure, it goes on only if its GPU is well */
	BATCH_STOPPING,       /* at its next node */
	BATCH_INTERRUPTED,
	/* These do not occupy their slot. */
	BATCH_SPARE_STARTING,
	BATCH_SPARE,
	BATCH_EXITING,
	BATCH_KILLED,
	BATCH_GONE,
};

enum batch_event {
	BATCH_READY,
	BATCH_ASSIGNED,
	BATCH_STOPS_ITSELF,
	BATCH_ASKS,       /* whether it may go on */
	BATCH_IS_EXCUSED, /* it asked, and need not wait for a check */
	BATCH_CHECK_PASSED,
	BATCH_STOP,
	BATCH_INTERRUPT,
	BATCH_DONE, /* it has torn down, and nothing need wait for its exit */
	BATCH_ENDED,
};

enum {
	BATCH_DO_STOP = 1,
	BATCH_DO_INTERRUPT = 2,
	BATCH_DO_PROCEED = 4,
	BATCH_DO_RETURN_LEASES = 8,
	BATCH_DO_OWE_CHECK = 16,
};

struct batch_step {
	enum batch_state next;
	unsigned actions;
};

struct batch_step batch_step(enum batch_state state, enum batch_event event);

static inline bool batch_is_discovery(enum batch_state state)
{
	return state <= BATCH_DISCOVERY_KILLED;
}

static inline bool batch_runs_nodes(enum batch_state state)
{
	return state >= BATCH_STARTING && state <= BATCH_INTERRUPTED;
}

static inline bool batch_is_spare(enum batch_state state)
{
	return state == BATCH_SPARE_STARTING || state == BATCH_SPARE;
}

static inline bool batch_occupies_slot(enum batch_state state)
{
	return state <= BATCH_INTERRUPTED;
}
