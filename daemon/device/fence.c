#include "daemon/device/fence.h"

#include "common/clock.h"
#include "daemon/device/gpus.h"
#include "daemon/device/loans.h"
#include "daemon/device/peers.h"

/* A GPU that gave wrong results can pass the check, so it is not probed for an hour. */
static const double DISTRUST = 3600;
static const double LONGEST_RESET = 30, WAIT_FOR_RESET = 2, CLIENTS_LINGER = 3, LONGEST_WAIT_FOR_PROBE = 60;

static bool has_vanished(device_set devices)
{
	GPU_EACH(entry, devices)
		if (gpus[entry].facts.present || !gpus[entry].facts.health.fenced)
			return false;
	return devices;
}

void fence_gpus(struct pool *pool, const struct device_fault *fault)
{
	/*
	 * If the run has never passed a check, its environment is the likelier cause, and other runs keep the GPU. That
	 * does not hold for a GPU that the driver no longer lists.
	 */
	if (fault->kind == FAILED_CHECK && !pool->history->ever_passed && !has_vanished(fault->devices)) {
		/* Just after a fault anywhere on the host, a reset may be hiding the GPU. We try again. */
		if (mono_now() < host_last_fault_at() + LONGEST_RESET) {
			pool->next_worker_at = mono_now() + WAIT_FOR_RESET;
			return;
		}
		pool->failed_first_check |= fault->devices;
		pool->eligible &= ~fault->devices;
		str_assign(&pool->check_problem, fault->problem);
		return;
	}
	GPU_EACH(entry, fault->devices) {
		if (!gpus[entry].facts.health.fenced) {
			POOL_NOTIFY(pool, log_event, "%s is fenced: %s", gpu_label(entry).text, fault->problem);
			pool->handlers->fenced(pool->owner);
		}
		gpu_fence(entry, pool->campaign, fault->problem, fault->kind == WRONG_RESULTS ? DISTRUST : 0);
	}
}

/*
 * A GPU in a hive is first probed without recovery. A neighbour's reset may be all that hit it, and its own reset would
 * take the neighbours down again.
 */
static bool probes_before_recovery(device_set device)
{
	return hive_of(device) != device;
}

bool fence_needs_recovery(const struct pool *pool, device_set device)
{
	if (!pool->settings->recover_command || !device)
		return false;
	const struct health *health = &gpus[__builtin_ctzll(device)].facts.health;

	return !probes_before_recovery(device) || health->failed_probes || health->fenced_by != pool->campaign;
}

static bool is_used_by_others(size_t entry, const struct pool *pool)
{
	const struct gpu *gpu = &gpus[entry];

	return (gpu->owner && gpu->owner != pool) ||
	       (gpu_facts_for(entry, pool).has_clients &&
		gpu->facts.scanned_at > gpu->facts.released_at + CLIENTS_LINGER) ||
	       loans_held(entry) || peers_view(entry).holder.exists;
}

bool fence_probe_is_due(const struct pool *pool)
{
	if (!pool->history->ever_passed)
		return false;
	GPU_EACH(entry, pool->eligible) {
		const struct health *health = &gpus[entry].facts.health;

		if (!health->fenced || health->fenced_by != pool->campaign || is_used_by_others(entry, pool) ||
		    mono_now() < health->distrusted_until)
			continue;
		int probes = pool->settings->recover_command && probes_before_recovery(device_bit(entry)) ? 2 : 1;

		if (health->failed_probes < probes && mono_now() < health->next_probe + LONGEST_WAIT_FOR_PROBE)
			return true;
	}
	return false;
}
