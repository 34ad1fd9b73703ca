#include "daemon/engine/neighbours.h"

#include "common/clock.h"
#include "daemon/device/hive.h"
#include "daemon/engine/discover.h"
#include "daemon/engine/run_private.h"

/* Walks the other allocations that have one of the GPUs `among`. With none, as on a cluster, it looks at no run. */
#define NEIGHBOUR_EACH(other, allocation, among)                                                                       \
	LIST_EACH(other##_run, (among) ? live_runs : NULL)                                                             \
		LIST_EACH(other, other##_run->allocations)                                                             \
			if ((other) != (allocation) && ((other)->grant.devices & (among)))

/* On a cluster or on the cpu an allocation has none of this host's GPUs, and so no neighbours. */
static device_set neighbourhood(const struct allocation *allocation)
{
	return allocation->grant.devices ? ~(device_set)0 : 0;
}

static void apply_new_faults(struct allocation *allocation)
{
	bool is_in_hive = hive_last_fault(allocation->grant.devices) > allocation->last_fault_seen;

	if (allocation->last_fault_seen == host_last_fault())
		return;
	allocation->last_fault_seen = host_last_fault();
	if (allocation->grant.is_probe || allocation->state == ALLOCATION_FAILED)
		return;
	allocation_watch(allocation, is_in_hive ? WATCH_FAULT_IN_HIVE : WATCH_FAULT_ELSEWHERE);
	LIST_EACH(slot, allocation->slots)
		slot_handle_fault(slot, is_in_hive ? GPU_FAILED : GPU_UNSOUND);
}

static struct gpu_step tick(struct allocation *allocation)
{
	struct gpu_facts facts = { .now = mono_now(), .neighbours_failed_since = INFINITY };

	NEIGHBOUR_EACH(other, allocation, neighbourhood(allocation))
		facts.neighbours_failed_since = fmin(facts.neighbours_failed_since, judge_unchecked_since(&other->gpu));
	LIST_EACH(slot, allocation->slots)
		facts.is_discovering |= discover_is_in(&slot->context);
	return judge_gpu_step(&allocation->gpu, WATCH_TICK, facts);
}

void neighbours_advance(struct allocation *allocation)
{
	if (allocation->grant.devices) {
		hive_note_use(allocation_is_working(allocation->state) ? allocation->hive : 0);
		apply_new_faults(allocation);
	}
	struct gpu_step step = tick(allocation);

	if (step.check_counts) {
		verdict_settle(step.released);
		LIST_EACH(slot, allocation->slots)
			slot_pass_check(slot);
		loop_poke();
		step = tick(allocation);
	}
	if (step.released)
		verdict_settle(step.released);
	else if (allocation->gpu.next_due > mono_now())
		loop_wake_in(allocation->gpu.next_due - mono_now());
}

/* A slot needs its hive to itself to run a suspect, or to reset a GPU in order to recover it. */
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

	NEIGHBOUR_EACH(member, NULL, neighbourhood(allocation))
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
