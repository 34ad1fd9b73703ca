/* batch_state.h - the state machine of one test process, which may do discovery, wait as a spare, or run tests. */
#pragma once

#include <stdbool.h>

enum batch_state {
	BATCH_DISCOVERING,
	BATCH_DISCOVERY_KILLED,
	/* These may hold leases. */
	BATCH_STARTING,
	BATCH_RUNNING,
	BATCH_AWAITING_CHECK, /* After a failure, it goes on only if its GPU passes a check. */
	BATCH_STOPPING,       /* It will stop before its next test. */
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
	BATCH_ASKS,           /* It asks whether it may go on after a failure. */
	BATCH_RESTART_WAIVED, /* It asks, and may go on without a check. */
	BATCH_CHECK_PASSED,
	BATCH_STOP,
	BATCH_INTERRUPT,
	BATCH_DONE, /* It has torn its fixtures down, and nothing needs to wait for its exit. */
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
