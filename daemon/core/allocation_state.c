#include "daemon/core/allocation_state.h"

enum release allocation_release(enum allocation_state state)
{
	return state < ALLOCATION_DRAINING    ? RELEASE_NEVER
	       : state == ALLOCATION_DRAINING ? RELEASE_AT_BOUNDARY
					      : RELEASE_NOW;
}

static struct allocation_step tick(enum allocation_state state, const struct allocation_facts *facts)
{
	bool must_go = facts->release != RELEASE_NEVER, at_once = facts->release == RELEASE_NOW;

	if (!facts->has_open_slots)
		return (struct allocation_step){ ALLOCATION_GONE, ALLOCATION_DO_RELEASE };
	switch (state) {
	case ALLOCATION_PENDING:
		return (struct allocation_step){ .next = must_go || !facts->is_needed ? ALLOCATION_RETURNING : state };
	case ALLOCATION_PROBING:
		/* A reset is not cut short for less. */
		return (struct allocation_step){ .next = at_once || (must_go && !facts->is_checking)
								 ? ALLOCATION_RETURNING
								 : state };
	case ALLOCATION_PROVING:
	case ALLOCATION_WORKING:
		if (!at_once && (must_go || !facts->is_needed))
			return (struct allocation_step){ ALLOCATION_DRAINING,
							 state == ALLOCATION_WORKING && facts->work_ran_out
								 ? ALLOCATION_DO_FINAL_CHECK
								 : 0 };
		/* fall through */
	case ALLOCATION_DRAINING:
		return (struct allocation_step){ .next = at_once ? ALLOCATION_EVICTING : state };
	case ALLOCATION_EVICTING:
	case ALLOCATION_RETURNING:
	case ALLOCATION_FAILED:
	case ALLOCATION_GONE:
		break;
	}
	return (struct allocation_step){ .next = state };
}

struct allocation_step allocation_step(enum allocation_state state, enum allocation_event event,
				       const struct allocation_facts *facts)
{
	if (state == ALLOCATION_GONE || (state == ALLOCATION_FAILED && event != ALLOCATION_TICK))
		return (struct allocation_step){ .next = state };
	switch (event) {
	case ALLOCATION_TICK:
		return tick(state, facts);
	case ALLOCATION_GRANTED:
		return (struct allocation_step){ .next = state == ALLOCATION_PENDING ? ALLOCATION_PROVING : state };
	case ALLOCATION_CHECK_PASSED:
		if (state == ALLOCATION_PROBING)
			return (struct allocation_step){ ALLOCATION_RETURNING, ALLOCATION_DO_UNFENCE };
		return (struct allocation_step){ .next = state == ALLOCATION_PROVING ? ALLOCATION_WORKING : state };
	case ALLOCATION_FAULTED:
		return (struct allocation_step){ ALLOCATION_FAILED, ALLOCATION_DO_FENCE };
	case ALLOCATION_LOST:
		break;
	}
	return (struct allocation_step){ .next = ALLOCATION_RETURNING };
}
