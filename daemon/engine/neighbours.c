#include "daemon/engine/neighbours.h"

#include "common/clock.h"
#include "daemon/device/fence.h"
#include "daemon/device/hive.h"
#include "daemon/engine/discover.h"
#include "daemon/engine/work.h"

/* The other holdings that have one of these GPUs. */
#define NEIGHBOUR_EACH(other, holding, among)                                                                          \
	LIST_EACH(other##_run, live_runs)                                                                              \
		LIST_EACH(other, other##_run->holdings)                                                                \
			if ((other) != (holding) && ((other)->grant.devices & (among)))

static void hear_faults(struct holding *holding)
{
	enum gpu_finding finding =
		hive_last_fault(holding->grant.devices) > holding->last_fault_heard ? GPU_FAILED : GPU_UNSOUND;

	if (holding->last_fault_heard == host_last_fault())
		return;
	holding->last_fault_heard = host_last_fault();
	if (holding->grant.is_probe || holding->state == HOLDING_FAILED)
		return;
	unsettled_settle(&holding->unsettled, finding == GPU_FAILED ? SETTLE_ALL : SETTLE_YOUNG, finding);
	LIST_EACH(slot, holding->slots)
		slot_suffer_fault(slot, finding);
}

/* The failure that began a reset is followed by a failed check, while a check after one of its victims may pass. */
static bool may_yet_show_fault(const struct holding *holding, double time)
{
	NEIGHBOUR_EACH(other, holding, holding->grant.devices ? ~(device_set)0 : 0)
	if (other->unsettled.failures && !other->check_awaits_neighbours && other->failed_since <= time)
		return true;
	return false;
}

static bool has_news_to_settle(const struct holding *holding)
{
	LIST_EACH(slot, holding->slots)
		if (discover_is_in(&slot->place))
			return true;
	return holding->unsettled.held;
}

void neighbours_advance(struct holding *holding)
{
	struct unsettled *unsettled = &holding->unsettled;

	if (holding->grant.devices) {
		hive_watch(holding_is_working(holding->state) ? holding->hive : 0);
		hear_faults(holding);
	}
	if (holding->check_awaits_neighbours &&
	    (!has_news_to_settle(holding) || !may_yet_show_fault(holding, holding->check_passed_at))) {
		holding_conclude_check(holding);
		loop_poke();
	}
	if (!unsettled->failures || holding->failed_since == 0)
		holding->failed_since = unsettled->failures ? mono_now() : 0;
	if (unsettled->next_due > mono_now())
		loop_wake_in(unsettled->next_due - mono_now());
	else if (unsettled->next_due > 0 && !unsettled->failures && !may_yet_show_fault(holding, unsettled->next_due))
		unsettled_settle(unsettled, SETTLE_DUE, GPU_HEALTHY);
}

/* A suspect, or a reset that we mean to cause. */
static bool wants_hive(const struct slot *slot)
{
	const struct holding *holding = slot->holding;

	if (holding_release(holding->state) != RELEASE_NEVER && !slot->batches && slot->need != CHECK_OWED)
		return false;
	if (holding->grant.is_probe)
		return fence_needs_recovery(&holding->run->pool, holding->grant.devices);
	return slot->piece != NO_PIECE && holding->run->work->queue.pieces[slot->piece].rank == RANK_ALONE;
}

const struct slot *neighbours_claimant(const struct holding *holding)
{
	const struct slot *first = NULL;

	NEIGHBOUR_EACH(member, NULL, holding->grant.devices ? ~(device_set)0 : 0)
	LIST_EACH(slot, member->slots)
		if ((!first || slot->claimed_at < first->claimed_at) && wants_hive(slot))
			first = slot;
	return first;
}

bool neighbours_are_idle(const struct holding *holding)
{
	NEIGHBOUR_EACH(other, holding, holding->hive)
	LIST_EACH(slot, other->slots)
		if (slot->batches || slot->need == CHECK_OWED || slot->state == SLOT_CHECKING ||
		    slot->state == SLOT_LOST)
			return false;
	return true;
}

bool neighbours_must_yield(const struct holding *holding, const struct slot *claimant)
{
	if (holding->grant.is_probe && wants_hive(holding->slots))
		return claimant != holding->slots || !neighbours_are_idle(holding);
	return claimant && claimant->holding != holding && (claimant->holding->hive & holding->grant.devices);
}
