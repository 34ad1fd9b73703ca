#include "daemon/device/pool.h"

#include <string.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/device/fence.h"
#include "daemon/device/gpus.h"
#include "daemon/device/local.h"
#include "daemon/device/slurm.h"

static const double SCAN_WHILE_HOLDING = 10, DAEMON_SILENCE = 60;
static const struct device_ops *const OPS[] = { &CPU_OPS, &CPU_OPS, &GPU_OPS, &SLURM_OPS };

void pool_configure(struct pool *pool)
{
	pool->shunned = 0;
	pool->eligible = gpus_named(&pool->placement->buses);
	pool->lacking_since = mono_now();
}

void pool_recover(struct pool *pool)
{
	if (pool->placement->kind == DEVICE_CLUSTER)
		slurm_cancel_leftovers(pool);
}

void pool_drop(struct pool *pool)
{
	slurm_forget_questions(pool);
	strv_drop(&pool->held);
	free(pool->pending_reason);
	free(pool->check_problem);
}

struct grant pool_acquire(struct pool *pool, struct slot_demand slot_demand, bool has_device,
			  struct reservations *reservations)
{
	pool->wait_reason = WAIT_REASON_NONE;
	if (pool->history->ever_passed)
		fence_readmit(pool);
	if (pool->placement->kind == DEVICE_CLUSTER)
		slurm_advance(pool, reservations && !has_device);
	if (!reservations)
		pool->lacking_since = mono_now();
	struct grant grant = reservations ? OPS[pool->placement->kind]->acquire(pool, slot_demand, reservations)
					  : (struct grant){ .kind = DEVICE_NONE };

	grant.revision = pool->revision;
	if (grant.kind)
		strv_push(&pool->held, grant.name);
	else if (slot_demand.wants_more)
		fence_halt_if_hopeless(pool);
	return grant;
}

void pool_release(struct pool *pool, const struct grant *grant)
{
	strv_remove(&pool->held, grant->name);
	if (OPS[grant->kind]->release)
		OPS[grant->kind]->release(pool, grant);
}

void pool_keep(const struct pool *pool, struct reservations *reservations)
{
	reservations->kept_free |= pool->eligible;
	reservations->cpu_is_kept |= pool->placement->kind == DEVICE_CPU;
}

bool pool_allows(const struct pool *pool, const struct grant *grant)
{
	char name[sizeof grant->name];

	if (grant->revision != pool->revision)
		return false;
	if (grant->kind != DEVICE_GPU || grant->kind != pool->placement->kind)
		return grant->kind == pool->placement->kind;
	local_name(grant->devices, name, sizeof name);
	return !(grant->devices & ~pool->eligible) && str_equal(name, grant->name) &&
	       __builtin_popcountll(grant->devices) == pool->settings->gpus_per_job;
}

device_set pool_watch(const struct grant *grant)
{
	device_set vanished = 0;

	GPU_EACH(entry, grant->devices) {
		gpus_keep_fresh(SCAN_WHILE_HOLDING);
		vanished |= gpus[entry].facts.present || grant->is_probe ? 0 : device_bit(entry);
	}
	return vanished;
}

struct remote *pool_start_worker(struct pool *pool, const struct grant *grant, struct order *order,
				 const struct remote_handlers *handlers, void *owner)
{
	struct remote *remote = OPS[grant->kind]->start_worker(pool, handlers, owner);
	struct setup *setup = &order->setup;
	SCOPED(strv) struct strv masks = { 0 };

	setup->gpu = grant->kind != DEVICE_CPU;
	setup->cluster = grant->kind == DEVICE_CLUSTER;
	setup->daemon_silence = setup->cluster ? DAEMON_SILENCE : 0;
	if (setup->gpu || pool->placement->hide_gpus)
		gpus_visibility(grant->devices, &masks);
	STRV_EACH(mask, &masks)
		if (!setup->cluster || !strchr(mask, '='))
			env_put(&setup->env, mask);
	GPU_EACH(entry, grant->devices)
		strv_push(&setup->buses, gpu_bus(entry));
	remote_send(remote, order);
	return remote;
}

void pool_explain_loss(struct pool *pool, const struct grant *grant, const struct lost_worker *worker,
		       loss_explained *done, void *owner)
{
	OPS[grant->kind]->explain_loss(pool, worker, done, owner);
}

void pool_fence(struct pool *pool, enum device_kind kind, const struct device_fault *device_fault)
{
	OPS[kind]->fence(pool, device_fault);
}

bool pool_note_pass(struct pool *pool, const char *host)
{
	struct device_history *history = pool->history;
	bool is_news = !history->ever_passed;

	history->ever_passed = true;
	for (size_t i = 0; i < history->avoided_hosts.count; i++) {
		struct avoided_host *avoided = &history->avoided_hosts.items[i];

		is_news |= avoided->times && str_equal(avoided->host, host);
		avoided->times = str_equal(avoided->host, host) ? 0 : avoided->times;
	}
	return is_news;
}

void pool_forgive(struct pool *pool)
{
	struct device_history *history = pool->history;

	fence_readmit(pool);
	pool->fruitless_losses = 0;
	pool->next_worker_at = 0;
	while (history->avoided_hosts.count)
		free(history->avoided_hosts.items[--history->avoided_hosts.count].host);
}

bool pool_owes_probe(const struct pool *pool)
{
	return fence_owes_probe(pool);
}

char *pool_explain_wait(const struct pool *pool)
{
	return pool->wait_reason == WAIT_REASON_PENDING ? xstrdup(pool->pending_reason) : local_explain_wait(pool);
}
