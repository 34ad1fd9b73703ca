#include "daemon/core/slot_state.h"

static bool may_close(const struct slot_facts *facts)
{
	return facts->release == RELEASE_NOW || (facts->release == RELEASE_AT_BOUNDARY && facts->need != CHECK_OWED);
}

static struct slot_step when_ready(const struct slot_facts *facts)
{
	static const struct slot_step wait = { .next = SLOT_IDLE };

	if (facts->check_is_ours)
		return (struct slot_step){ .next = SLOT_CHECKING };
	if (facts->is_busy)
		return (struct slot_step){ .next = SLOT_BUSY };
	if (facts->release != RELEASE_NEVER && facts->has_processes)
		return wait;
	if (may_close(facts))
		return (struct slot_step){ SLOT_CLOSING, SLOT_DO_CLOSE };
	if (facts->held_back && facts->need != CHECK_OWED)
		return wait;
	if (facts->need != CHECK_NOT_NEEDED)
		return facts->check_is_running ? wait : (struct slot_step){ SLOT_CHECKING, SLOT_DO_CHECK };
	if (facts->has_work)
		return (struct slot_step){ SLOT_IDLE, SLOT_DO_BATCH };
	return facts->may_discover ? (struct slot_step){ SLOT_IDLE, SLOT_DO_DISCOVER } : wait;
}

static struct slot_step tick(enum slot_state state, const struct slot_facts *facts)
{
	if (slot_is_ready(state))
		return when_ready(facts);
	if (state <= SLOT_STARTING && may_close(facts))
		return (struct slot_step){ state == SLOT_STARTING ? SLOT_CLOSING : SLOT_CLOSED, SLOT_DO_CLOSE };
	if (state == SLOT_NO_WORKER && facts->may_start_worker)
		return (struct slot_step){ SLOT_STARTING, SLOT_DO_START_WORKER };
	return (struct slot_step){ .next = state };
}

struct slot_step slot_step(enum slot_state state, enum slot_event event, const struct slot_facts *facts)
{
	switch (event) {
	case SLOT_TICK:
		return tick(state, facts);
	case SLOT_WORKER_FIT:
		return (struct slot_step){ .next = state == SLOT_STARTING ? SLOT_IDLE : state };
	case SLOT_OCCUPIED:
		return (struct slot_step){ .next = state == SLOT_IDLE ? SLOT_BUSY : state };
	case SLOT_WORKER_GONE:
		if (state == SLOT_STARTING || slot_is_ready(state) || state == SLOT_CLOSING)
			return (struct slot_step){ state == SLOT_CLOSING ? state : SLOT_LOST, SLOT_DO_ASK_DEVICE };
		break;
	case SLOT_LOSS_EXPLAINED:
		if (state == SLOT_LOST)
			return (struct slot_step){ SLOT_NO_WORKER, SLOT_DO_RECORD_LOSS };
		return (struct slot_step){ .next = state == SLOT_CLOSING ? SLOT_CLOSED : state };
	}
	return (struct slot_step){ .next = state };
}
