#include "daemon/core/batch_state.h"

static struct batch_step interrupt(enum batch_state state)
{
	enum batch_state next = BATCH_KILLED;

	if (batch_is_discovery(state))
		next = BATCH_DISCOVERY_KILLED;
	else if (batch_runs_nodes(state))
		next = BATCH_INTERRUPTED;

	return (struct batch_step){ next, next == state ? 0 : BATCH_DO_INTERRUPT };
}

struct batch_step batch_step(enum batch_state state, enum batch_event event)
{
	struct batch_step same = { .next = state };
	bool goes_on = state >= BATCH_STARTING && state <= BATCH_AWAITING_CHECK;
	unsigned vacate = (batch_runs_nodes(state) ? BATCH_DO_RETURN_LEASES : 0) |
			  (batch_occupies_slot(state) ? BATCH_DO_OWE_CHECK : 0);

	if (state == BATCH_GONE)
		return same;
	switch (event) {
	case BATCH_READY:
		/* The process that collected stays, and waits for its tests as a spare does. */
		if (state == BATCH_DISCOVERING)
			return (struct batch_step){ .next = BATCH_SPARE, .actions = vacate };
		if (state == BATCH_STARTING)
			return (struct batch_step){ .next = BATCH_RUNNING };
		return state == BATCH_SPARE_STARTING ? (struct batch_step){ .next = BATCH_SPARE } : same;
	case BATCH_ASSIGNED:
		if (state == BATCH_SPARE)
			return (struct batch_step){ .next = BATCH_RUNNING };
		return state == BATCH_SPARE_STARTING ? (struct batch_step){ .next = BATCH_STARTING } : same;
	case BATCH_STOPS_ITSELF:
		return goes_on ? (struct batch_step){ .next = BATCH_STOPPING } : same;
	case BATCH_ASKS:
		return goes_on ? (struct batch_step){ BATCH_AWAITING_CHECK, BATCH_DO_OWE_CHECK } : same;
	case BATCH_RESTART_WAIVED:
		return state == BATCH_RUNNING ? (struct batch_step){ state, BATCH_DO_PROCEED } : same;
	case BATCH_CHECK_PASSED:
		return state == BATCH_AWAITING_CHECK ? (struct batch_step){ BATCH_RUNNING, BATCH_DO_PROCEED } : same;
	case BATCH_STOP:
		if (state == BATCH_DISCOVERING || batch_is_spare(state))
			return interrupt(state); /* It has no next test at which it could stop. */
		return goes_on ? (struct batch_step){ BATCH_STOPPING, BATCH_DO_STOP } : same;
	case BATCH_INTERRUPT:
		return interrupt(state);
	case BATCH_DONE:
		if (batch_runs_nodes(state))
			return (struct batch_step){ state == BATCH_INTERRUPTED ? BATCH_KILLED : BATCH_EXITING, vacate };
		return same;
	case BATCH_ENDED:
		break;
	}
	return (struct batch_step){ BATCH_GONE, vacate };
}
