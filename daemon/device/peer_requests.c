#include "daemon/device/peer_requests.h"

#include "common/clock.h"
#include "daemon/device/gpus.h"
#include "daemon/device/loans.h"
#include "daemon/device/peers.h"

/* A new ETA or a new check is posted only this often. */
static const double REPOST_INTERVAL = 10;

/* A change in any of these is posted at once. */
struct claim {
	long campaign;
	enum recall recall;
	bool lends, is_loan, is_fenced;
};

static struct claim posted[MAX_GPUS];
static double posted_at = -INFINITY;

static bool lends(const struct pool *pool)
{
	return pool->settings->spec->lend;
}

void peer_requests_restrict(enum availability *states, device_set candidates, int per_job)
{
	device_set fenced_by_peers = 0;
	int healthy = 0;

	GPU_EACH(entry, candidates) {
		if (gpus[entry].owner)
			continue;
		struct peers_view view = peers_view(entry);

		if (view.holder.exists || view.recall || loans_held(entry) || loans_recall(entry))
			states[entry] = gpus[entry].facts.health.fenced ? DEVICE_FENCED : DEVICE_BUSY;
		else if (view.is_fenced && wall_now() < view.fence.health.distrusted_until)
			states[entry] = DEVICE_FENCED;
		bool may_be_free = states[entry] == DEVICE_FREE || states[entry] == DEVICE_UNKNOWN;

		if (may_be_free && view.is_fenced)
			fenced_by_peers |= device_bit(entry);
		else if (may_be_free)
			healthy++;
		if (view.holder.exists || view.recall)
			peers_watch();
	}
	if (healthy >= per_job)
		GPU_EACH(entry, fenced_by_peers)
			states[entry] = DEVICE_FENCED;
}

enum release peer_requests_release(const struct pool *pool, const struct grant *grant)
{
	enum recall most = RECALL_NONE;

	GPU_EACH(entry, grant->devices) {
		enum recall own = loans_recall(entry), others = RECALL_NONE;

		if (lends(pool)) {
			others = peers_view(entry).recall;
			peers_watch();
		}
		most = own > most ? own : most;
		most = others > most ? others : most;
	}
	if (most == RECALL_NOW)
		return RELEASE_NOW;
	return most == RECALL_AT_BOUNDARY ? RELEASE_AT_BOUNDARY : RELEASE_NEVER;
}

void peer_requests_begin_cycle(bool has_strays)
{
	peers_lift_fences();
	loans_advance(!has_strays);
}

static void post(owner_describer *describe)
{
	SCOPED(peer_status) struct peer_status status = { 0 };

	GPU_EACH(entry, ALL_GPUS) {
		struct peer_gpu *gpu = ARRAY_PUSH(status.gpus.items, status.gpus.count);
		const struct loan *loan = loans_held(entry);

		gpu->bus = xstrdup(gpu_bus(entry));
		gpu->recall = posted[entry].recall;
		gpu->health = peers_own_health(entry);
		gpu->problem = xstrdup(json_str(gpus[entry].record, "problem"));
		if (gpus[entry].owner && !pool_only_collects(gpus[entry].owner))
			gpu->owner = describe(gpus[entry].owner);
		else if (loan)
			gpu->owner = (struct gpu_owner_info){ .is_loan = true, .until = loan->until };
		gpu->owner.lends = posted[entry].lends;
	}
	peers_post(&status);
	posted_at = mono_now();
}

static bool claims_differ(const struct claim *a, const struct claim *b)
{
	return a->campaign != b->campaign || a->recall != b->recall || a->lends != b->lends ||
	       a->is_loan != b->is_loan || a->is_fenced != b->is_fenced;
}

void peer_requests_end_cycle(bool has_strays, owner_describer *describe)
{
	device_set held = 0;
	bool has_changed = false, has_recalls = false;

	GPU_EACH(entry, ALL_GPUS) {
		const struct pool *owner = gpus[entry].owner;
		struct claim claim = { .campaign = owner ? owner->campaign : 0,
				       .recall = loans_recall(entry),
				       .lends = owner && lends(owner),
				       .is_loan = loans_held(entry),
				       .is_fenced = gpus[entry].facts.health.fenced };

		if (owner || claim.is_loan)
			held |= device_bit(entry);
		has_recalls |= claim.recall != RECALL_NONE;
		has_changed |= claims_differ(&claim, &posted[entry]);
		posted[entry] = claim;
	}
	/* We post before we unlock, so that the next daemon to take a GPU knows in what state we left it. */
	if (has_changed || ((held || has_recalls) && mono_now() >= posted_at + REPOST_INTERVAL))
		post(describe);
	if (!has_strays)
		peers_keep_locks(held);
}
