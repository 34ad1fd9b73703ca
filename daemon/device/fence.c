#include "daemon/device/fence.h"

#include "common/clock.h"
#include "daemon/device/gpus.h"

void fence_gpus(struct pool *pool, device_set sick, const char *host, const char *problem)
{
	GPU_EACH(entry, sick) {
		if (!gpus[entry].facts.health.fenced) {
			POOL_TELL(pool, say, "%s is fenced: %s", gpu_label(entry).text, problem);
			pool->handlers->fenced(pool->owner);
		}
		gpu_fence(entry, pool->campaign, problem, 0);
		pool->failed_checks[entry] += pool->failed_checks[entry] < UINT8_MAX;
	}
	GPU_EACH(entry, pool->eligible)
		if (pool->history->ever_passed ||
		    pool->failed_checks[entry] < (pool->settings->recover_command ? 2 : 1))
			return;
	POOL_TELL(pool, halt, "no GPU passed its first check: %s; mend that ('campaign doctor' may help), then resume",
		  problem);
}

bool fence_owes_probe(const struct pool *pool)
{
	GPU_EACH(entry, pool->history->ever_passed ? pool->eligible : 0) {
		const struct gpu *gpu = &gpus[entry];
		const struct health *health = &gpu->facts.health;
		bool others_are_on_it = (gpu->owner && gpu->owner != pool) ||
					(gpu->facts.has_clients && gpu->facts.scanned_at > gpu->facts.released_at + 3);

		if (health->fenced && health->fenced_by == pool->campaign && !health->failed_probes &&
		    mono_now() >= health->distrusted_until && !others_are_on_it && mono_now() < health->next_probe + 60)
			return true;
	}
	return false;
}
