#include "daemon/core/holding.h"

enum release holding_release(enum holding_state state)
{
	return state < HOLDING_DRAINING ? RELEASE_NEVER : state == HOLDING_DRAINING ? RELEASE_AT_BOUNDARY : RELEASE_NOW;
}

static struct holding_step tick(enum holding_state state, const struct holding_facts *facts)
{
	bool must_go = facts->release != RELEASE_NEVER, at_once = facts->release == RELEASE_NOW;

	if (!facts->has_open_slots)
		return (struct holding_step){ HOLDING_GONE, HOLDING_DO_RELEASE };
	switch (state) {
	case HOLDING_PENDING:
		return (struct holding_step){ must_go || !facts->is_needed ? HOLDING_RETURNING : state };
	case HOLDING_PROBING:
		/* A reset is not cut short for less. */
		return (struct holding_step){ at_once || (must_go && !facts->is_checking) ? HOLDING_RETURNING : state };
	case HOLDING_PROVING:
	case HOLDING_WORKING:
		if (!at_once && (must_go || !facts->is_needed))
			return (struct holding_step){ HOLDING_DRAINING, state == HOLDING_WORKING && facts->work_ran_out
										? HOLDING_DO_FINAL_CHECK
										: 0 };
		/* fall through */
	case HOLDING_DRAINING:
		return (struct holding_step){ at_once ? HOLDING_EVICTING : state };
	case HOLDING_EVICTING:
	case HOLDING_RETURNING:
	case HOLDING_FAILED:
	case HOLDING_GONE:
		break;
	}
	return (struct holding_step){ state };
}

struct holding_step holding_step(enum holding_state state, enum holding_event event, const struct holding_facts *facts)
{
	if (state == HOLDING_GONE || (state == HOLDING_FAILED && event != HOLDING_TICK))
		return (struct holding_step){ state };
	switch (event) {
	case HOLDING_TICK:
		return tick(state, facts);
	case HOLDING_GRANTED:
		return (struct holding_step){ state == HOLDING_PENDING ? HOLDING_PROVING : state };
	case HOLDING_CHECK_PASSED:
		if (state == HOLDING_PROBING)
			return (struct holding_step){ HOLDING_RETURNING, HOLDING_DO_UNFENCE };
		return (struct holding_step){ state == HOLDING_PROVING ? HOLDING_WORKING : state };
	case HOLDING_SICKENED:
		return (struct holding_step){ HOLDING_FAILED, HOLDING_DO_FENCE };
	case HOLDING_LOST:
		break;
	}
	return (struct holding_step){ HOLDING_RETURNING };
}
