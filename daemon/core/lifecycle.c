#include "daemon/core/lifecycle.h"

/* A state that promises free devices is shown only once they are. */
static struct standing once_empty(const struct run_facts *facts, enum run_state state, const char *reason,
				  enum leave leave)
{
	if (facts->has_processes)
		return (struct standing){ facts->state, NULL, leave, true };
	return (struct standing){ state, reason, leave, false };
}

static struct standing without_device(const struct run_facts *facts)
{
	if (facts->waits_for_cluster)
		return (struct standing){ RUN_WAITING, "cluster_pending", STAY, false };
	switch (facts->lack) {
	case LACK_BUSY:
		return (struct standing){ RUN_WAITING, "gpu_busy", STAY, false };
	case LACK_UNHEALTHY:
		return (struct standing){ RUN_WAITING, "gpu_unhealthy", STAY, false };
	case LACK_NONE:
	case LACK_UNKNOWN:
		if (facts->state != RUN_PAUSED && facts->state != RUN_HALTED)
			return (struct standing){ facts->state, NULL, STAY, true };
		break;
	case LACK_QUEUED:
		break;
	}
	return (struct standing){ RUN_QUEUED, NULL, STAY, false };
}

struct standing run_standing(const struct run_facts *facts)
{
	bool stops_now = facts->urgent || facts->window_closed || facts->daemon_stopping;
	enum leave as_wished = stops_now ? LEAVE_NOW : LEAVE_AT_BOUNDARY;

	if (facts->wish == WISH_CANCEL)
		return once_empty(facts, RUN_CANCELLED, NULL, LEAVE_NOW);
	if (facts->discovered && !facts->work_left && !(facts->owes_probe && facts->wish == WISH_GO && !stops_now))
		return once_empty(facts, RUN_COMPLETED, NULL, as_wished);
	if (facts->wish != WISH_GO)
		return once_empty(facts, facts->wish == WISH_PAUSE ? RUN_PAUSED : RUN_HALTED, NULL, as_wished);
	if (facts->daemon_stopping)
		return (struct standing){ facts->state, NULL, LEAVE_NOW, true };
	if (facts->window_closed)
		return once_empty(facts, RUN_WAITING, "window_closed", LEAVE_NOW);
	if (facts->disk_full)
		return once_empty(facts, RUN_WAITING, "disk_full", LEAVE_AT_BOUNDARY);
	if (facts->has_device)
		return (struct standing){ facts->discovered ? RUN_RUNNING : RUN_DISCOVERING, NULL, STAY, false };
	if (facts->nothing_fits)
		return once_empty(facts, RUN_WAITING, "window_closed", STAY);
	return without_device(facts);
}

enum slot_action slot_next(const struct slot_facts *facts)
{
	if (facts->occupied)
		return SLOT_WAIT;
	if (facts->leave != STAY) {
		if (facts->has_processes)
			return SLOT_WAIT;
		bool owes_check = facts->leave == LEAVE_AT_BOUNDARY && facts->check_due && facts->used_since_check;

		return !owes_check ? SLOT_CLOSE : facts->worker_ready ? SLOT_CHECK : SLOT_WAIT;
	}
	if (!facts->worker_ready || !facts->may_use_device)
		return SLOT_WAIT;
	if (facts->check_due)
		return facts->held_back && !facts->used_since_check ? SLOT_WAIT : SLOT_CHECK;
	if (facts->held_back)
		return SLOT_WAIT;
	return facts->discovered ? SLOT_BATCH : facts->discovery_wanted ? SLOT_DISCOVER : SLOT_WAIT;
}
