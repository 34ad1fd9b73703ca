#include "daemon/device/peer_requests.h"

#include <math.h>

#include "common/clock.h"
#include "daemon/device/gpus.h"
#include "daemon/device/loans.h"
#include "daemon/device/shared_health.h"

/* For the ETA and the latest check. Whatever else changes is posted at once. */
static const double REPOST = 10;

/* What must not wait. */
struct gist {
	long campaign;
	enum recall recall;
	bool lends, is_loan, is_fenced;
};

static struct gist posted[MAX_GPUS];
static double posted_at = -INFINITY;

static bool lends(const struct pool *pool)
{
	return json_bool(pool->settings->options, "lend");
}

void sharing_restrict(enum availability *states, device_set candidates, int per_job)
{
	device_set suspect = 0;
	int sound = 0;

	GPU_EACH(entry, candidates) {
		if (gpus[entry].owner)
			continue;
		struct peers_view view = peers_view(entry);
		bool is_suspect = shared_health_is_fenced(entry, &view);

		if (view.holder.exists || view.recall || loans_held(entry) || loans_recall(entry))
			states[entry] = gpus[entry].facts.health.fenced ? DEVICE_FENCED : DEVICE_BUSY;
		else if (is_suspect && wall_now() < view.fence.news.distrusted_until)
			states[entry] = DEVICE_FENCED;
		if (states[entry] == DEVICE_FREE || states[entry] == DEVICE_UNKNOWN) {
			suspect |= is_suspect ? device_bit(entry) : 0;
			sound += !is_suspect;
		}
		if (view.holder.exists || view.recall)
			peers_watch();
	}
	GPU_EACH(entry, sound >= per_job ? suspect : 0)
		states[entry] = DEVICE_FENCED;
}

device_set sharing_taken(device_set set)
{
	device_set taken = 0;

	GPU_EACH(entry, set)
		if (loans_held(entry) || peers_view(entry).holder.exists)
			taken |= device_bit(entry);
	return taken;
}

enum release sharing_release(const struct pool *pool, const struct grant *grant)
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
	return most == RECALL_NOW ? RELEASE_NOW : most == RECALL_AT_BOUNDARY ? RELEASE_AT_BOUNDARY : RELEASE_NEVER;
}

void sharing_begin_cycle(bool has_strays)
{
	shared_health_advance();
	loans_advance(!has_strays);
}

static void post(owner_info_of_pool *describe)
{
	SCOPED(peer_status) struct peer_status peer_status = { 0 };

	GPU_EACH(entry, ~(device_set)0) {
		struct peer_gpu *gpu = ARRAY_PUSH(peer_status.gpus.items, peer_status.gpus.count);
		const struct loan *loan = loans_held(entry);

		gpu->bus = xstrdup(gpu_bus(entry));
		gpu->recall = posted[entry].recall;
		gpu->health = shared_health_own(entry);
		gpu->problem = xstrdup(json_str(gpus[entry].record, "problem"));
		if (gpus[entry].owner && !pool_only_collects(gpus[entry].owner))
			gpu->gpu_owner_info = describe(gpus[entry].owner);
		else if (loan)
			gpu->gpu_owner_info = (struct gpu_owner_info){ .is_loan = true, .until = loan->until };
		gpu->gpu_owner_info.lends = posted[entry].lends;
	}
	peers_post(&peer_status);
	posted_at = mono_now();
}

static bool gists_differ(const struct gist *a, const struct gist *b)
{
	return a->campaign != b->campaign || a->recall != b->recall || a->lends != b->lends ||
	       a->is_loan != b->is_loan || a->is_fenced != b->is_fenced;
}

void sharing_end_cycle(bool has_strays, owner_info_of_pool *describe)
{
	device_set held = 0;
	bool has_changed = false, is_involved = false;

	GPU_EACH(entry, ~(device_set)0) {
		const struct pool *owner = gpus[entry].owner;
		struct gist gist = { .campaign = owner ? owner->campaign : 0,
				     .recall = loans_recall(entry),
				     .lends = owner && lends(owner),
				     .is_loan = loans_held(entry),
				     .is_fenced = gpus[entry].facts.health.fenced };

		held |= owner || gist.is_loan ? device_bit(entry) : 0;
		is_involved |= owner || gist.is_loan || gist.recall;
		has_changed |= gists_differ(&gist, &posted[entry]);
		posted[entry] = gist;
	}
	/* In this order, so that whoever takes a GPU next knows how we left it. */
	if (has_changed || (is_involved && mono_now() >= posted_at + REPOST))
		post(describe);
	if (!has_strays)
		peers_keep_locks(held);
}
