#include "daemon/device/fence.h"

#include "common/clock.h"
#include "daemon/device/gpus.h"
#include "daemon/device/hive.h"
#include "daemon/device/peer_requests.h"

static const double DISTRUST = 3600, LONGEST_RESET = 30, WAIT_FOR_RESET = 2;

/* A check that has never passed says more of the run's environment than of the GPU. */
static void shun(struct pool *pool, const struct device_fault *device_fault)
{
	if (mono_now() < host_last_fault_at() + LONGEST_RESET) {
		pool->next_worker_at = mono_now() + WAIT_FOR_RESET;
		return;
	}
	pool->shunned |= device_fault->devices;
	pool->eligible &= ~device_fault->devices;
	str_assign(&pool->check_problem, device_fault->problem);
}

void fence_gpus(struct pool *pool, const struct device_fault *device_fault)
{
	if (device_fault->kind == FAILED_CHECK && !pool->history->ever_passed) {
		shun(pool, device_fault);
		return;
	}
	GPU_EACH(entry, device_fault->devices) {
		if (!gpus[entry].facts.health.fenced) {
			POOL_TELL(pool, say, "%s is fenced: %s", gpu_label(entry).text, device_fault->problem);
			pool->handlers->fenced(pool->owner);
		}
		gpu_fence(entry, pool->campaign, device_fault->problem,
			  device_fault->kind == WRONG_RESULTS ? DISTRUST : 0);
	}
}

void fence_readmit(struct pool *pool)
{
	pool->eligible |= pool->shunned;
	pool->shunned = 0;
}

void fence_halt_if_hopeless(struct pool *pool)
{
	bool waits_in_vain = pool->wait_reason > WAIT_REASON_UNKNOWN && __builtin_popcountll(pool->shunned) > 1;

	if (pool->shunned && !pool->held.count && (pool->wait_reason == WAIT_REASON_NONE || waits_in_vain))
		POOL_TELL(pool, halt,
			  "no GPU passed its first check: %s; mend that ('campaign doctor' may help), then resume",
			  pool->check_problem);
}

bool fence_needs_recovery(const struct pool *pool, device_set device)
{
	GPU_EACH(entry, pool->settings->recover_command ? device : 0) {
		const struct health *health = &gpus[entry].facts.health;

		/* It may only have been caught in a neighbour's reset, and its own would take the neighbours down
		 * again. */
		return hive_of(device) == device || health->failed_probes || health->fenced_by != pool->campaign;
	}
	return false;
}

bool fence_owes_probe(const struct pool *pool)
{
	GPU_EACH(entry, pool->history->ever_passed ? pool->eligible : 0) {
		const struct gpu *gpu = &gpus[entry];
		const struct health *health = &gpu->facts.health;
		bool others_are_on_it =
			(gpu->owner && gpu->owner != pool) ||
			(gpu_facts_for(entry, pool).has_clients && gpu->facts.scanned_at > gpu->facts.released_at + 3);

		if (!health->fenced || health->fenced_by != pool->campaign || others_are_on_it ||
		    sharing_taken(device_bit(entry)) || mono_now() < health->distrusted_until)
			continue;
		bool recovers_second =
			pool->settings->recover_command && hive_of(device_bit(entry)) != device_bit(entry);

		if (health->failed_probes <= recovers_second && mono_now() < health->next_probe + 60)
			return true;
	}
	return false;
}
