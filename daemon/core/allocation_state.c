#include "daemon/core/allocation_state.h"

enum release allocation_release(enum allocation_state state)
{
	if (state < ALLOCATION_DRAINING)
		return RELEASE_NEVER;
	return state == ALLOCATION_DRAINING ? RELEASE_AT_BOUNDARY : RELEASE_NOW;
}

static enum allocation_state after_tick(enum allocation_state state, const struct allocation_facts *facts)
{
	bool must_go = facts->release != RELEASE_NEVER, at_once = facts->release == RELEASE_NOW;

	if (!facts->has_open_slots)
		return ALLOCATION_GONE;
	if (state == ALLOCATION_PENDING && (must_go || !facts->is_needed))
		return ALLOCATION_RETURNING;
	/* Let a running GPU recovery finish, unless the release is immediate. */
	if (state == ALLOCATION_PROBING && (at_once || (must_go && !facts->is_checking)))
		return ALLOCATION_RETURNING;
	if (allocation_is_working(state) && at_once)
		return ALLOCATION_EVICTING;
	if ((state == ALLOCATION_PROVING || state == ALLOCATION_WORKING) && (must_go || !facts->is_needed))
		return ALLOCATION_DRAINING;
	return state;
}

struct allocation_step allocation_step(enum allocation_state state, enum allocation_event event,
				       const struct allocation_facts *facts)
{
	struct allocation_step step = { .next = state };

	if (state == ALLOCATION_GONE || (state == ALLOCATION_FAILED && event != ALLOCATION_TICK))
		return step;
	switch (event) {
	case ALLOCATION_TICK:
		step.next = after_tick(state, facts);
		if (step.next == ALLOCATION_GONE)
			step.actions = ALLOCATION_DO_RELEASE;
		else if (state == ALLOCATION_WORKING && step.next == ALLOCATION_DRAINING && facts->work_ran_out)
			step.actions = ALLOCATION_DO_FINAL_CHECK;
		return step;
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
