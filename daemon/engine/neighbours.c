#include "daemon/engine/neighbours.h"

#include "common/clock.h"
#include "daemon/device/fence.h"
#include "daemon/device/hive.h"
#include "daemon/engine/discover.h"
#include "daemon/engine/work.h"

/* The other holdings that have one of these GPUs. */
#define NEIGHBOUR_EACH(other, allocation, among)                                                                       \
	LIST_EACH(other##_run, live_runs)                                                                              \
		LIST_EACH(other, other##_run->allocations)                                                             \
			if ((other) != (allocation) && ((other)->grant.devices & (among)))

static void hear_faults(struct allocation *allocation)
{
	enum gpu_finding finding =
		hive_last_fault(allocation->grant.devices) > allocation->last_fault_heard ? GPU_FAILED : GPU_UNSOUND;

	if (allocation->last_fault_heard == host_last_fault())
		return;
	allocation->last_fault_heard = host_last_fault();
	if (allocation->grant.is_probe || allocation->state == ALLOCATION_FAILED)
		return;
	pending_attempts_settle(&allocation->pending, finding == GPU_FAILED ? SETTLE_ALL : SETTLE_YOUNG, finding);
	LIST_EACH(slot, allocation->slots)
		slot_suffer_fault(slot, finding);
}

/* The failure that began a reset is followed by a failed check, while a check after one of its victims may pass. */
static bool may_yet_show_fault(const struct allocation *allocation, double time)
{
	NEIGHBOUR_EACH(other, allocation, allocation->grant.devices ? ~(device_set)0 : 0)
	if (other->pending.failures && !other->check_awaits_neighbours && other->failed_since <= time)
		return true;
	return false;
}

static bool has_news_to_settle(const struct allocation *allocation)
{
	LIST_EACH(slot, allocation->slots)
		if (discover_is_in(&slot->context))
			return true;
	return allocation->pending.held;
}

void neighbours_advance(struct allocation *allocation)
{
	struct pending_attempts *pending = &allocation->pending;

	if (allocation->grant.devices) {
		hive_watch(allocation_is_working(allocation->state) ? allocation->hive : 0);
		hear_faults(allocation);
	}
	if (allocation->check_awaits_neighbours &&
	    (!has_news_to_settle(allocation) || !may_yet_show_fault(allocation, allocation->check_passed_at))) {
		allocation_conclude_check(allocation);
		loop_poke();
	}
	if (!pending->failures || allocation->failed_since == 0)
		allocation->failed_since = pending->failures ? mono_now() : 0;
	if (pending->next_due > mono_now())
		loop_wake_in(pending->next_due - mono_now());
	else if (pending->next_due > 0 && !pending->failures && !may_yet_show_fault(allocation, pending->next_due))
		pending_attempts_settle(pending, SETTLE_DUE, GPU_HEALTHY);
}

/* A suspect, or a reset that we mean to cause. */
static bool wants_hive(const struct slot *slot)
{
	const struct allocation *allocation = slot->allocation;

	if (allocation_release(allocation->state) != RELEASE_NEVER && !slot->batches && slot->need != CHECK_OWED)
		return false;
	if (allocation->grant.is_probe)
		return fence_needs_recovery(&allocation->run->pool, allocation->grant.devices);
	return slot->piece != NO_PIECE && allocation->run->work->queue.pieces[slot->piece].rank == RANK_ALONE;
}

const struct slot *neighbours_claimant(const struct allocation *allocation)
{
	const struct slot *first = NULL;

	NEIGHBOUR_EACH(member, NULL, allocation->grant.devices ? ~(device_set)0 : 0)
	LIST_EACH(slot, member->slots)
		if ((!first || slot->claimed_at < first->claimed_at) && wants_hive(slot))
			first = slot;
	return first;
}

bool neighbours_are_idle(const struct allocation *allocation)
{
	NEIGHBOUR_EACH(other, allocation, allocation->hive)
	LIST_EACH(slot, other->slots)
		if (slot->batches || slot->need == CHECK_OWED || slot->state == SLOT_CHECKING ||
		    slot->state == SLOT_LOST)
			return false;
	return true;
}

bool neighbours_must_yield(const struct allocation *allocation, const struct slot *claimant)
{
	if (allocation->grant.is_probe && wants_hive(allocation->slots))
		return claimant != allocation->slots || !neighbours_are_idle(allocation);
	return claimant && claimant->allocation != allocation &&
	       (claimant->allocation->hive & allocation->grant.devices);
}
