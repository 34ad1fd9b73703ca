#include "daemon/device/pool.h"

#include "common/clock.h"
#include "daemon/device/gpus.h"

static const double SCAN_WHILE_HOLDING = 10, DAEMON_SILENCE = 60;
static const struct device_ops *const OPS[] = {
	[DEVICE_NONE] = &CPU_OPS, [DEVICE_CPU] = &CPU_OPS, [DEVICE_GPU] = &GPU_OPS, [DEVICE_CLUSTER] = &SLURM_OPS
};

void pool_configure(struct pool *pool)
{
	pool->failed_first_check = 0;
	pool->refused_width = 0;
	pool->eligible = gpus_named(&pool->placement->buses);
	pool->waiting_since = mono_now();
}

void pool_recover(struct pool *pool)
{
	if (pool->placement->kind == DEVICE_CLUSTER)
		slurm_cancel_leftovers(pool);
}

void pool_drop(struct pool *pool)
{
	slurm_abandon_commands(pool);
	strv_drop(&pool->held);
	free(pool->pending_reason);
	free(pool->check_problem);
}

/* Lets the run try again the GPUs that failed its first check. */
static void readmit_gpus(struct pool *pool)
{
	pool->eligible |= pool->failed_first_check;
	pool->failed_first_check = 0;
}

/* Halts a run that has passed no check, if it has no other GPU to wait for, or has failed on two and would wait. */
static void halt_if_no_gpu_works(struct pool *pool)
{
	bool has_tried_enough =
		pool->wait_reason == WAIT_REASON_NONE ||
		(pool->wait_reason > WAIT_REASON_UNKNOWN && __builtin_popcountll(pool->failed_first_check) > 1);

	if (pool->failed_first_check && !pool->held.count && has_tried_enough)
		POOL_NOTIFY(pool, halt,
			    "no GPU passed its first check: %s; fix that ('campaign doctor' may help), then resume",
			    pool->check_problem);
}

struct grant pool_acquire(struct pool *pool, struct slot_demand demand, bool has_device,
			  struct reservations *reservations)
{
	struct grant grant = { .kind = DEVICE_NONE };

	demand.width = demand.width ? demand.width : pool->settings->gpus_per_job;
	pool->wait_reason = WAIT_REASON_NONE;
	if (pool->history->ever_passed)
		readmit_gpus(pool);
	if (pool->placement->kind == DEVICE_CLUSTER)
		slurm_advance(pool, reservations && !has_device);
	if (reservations)
		grant = OPS[pool->placement->kind]->acquire(pool, demand, reservations);
	else
		pool->waiting_since = mono_now();
	grant.revision = pool->revision;
	if (grant.kind)
		strv_push(&pool->held, grant.name);
	else if (demand.wants_more)
		halt_if_no_gpu_works(pool);
	return grant;
}

void pool_release(struct pool *pool, const struct grant *grant)
{
	strv_remove(&pool->held, grant->name);
	if (OPS[grant->kind]->release)
		OPS[grant->kind]->release(grant);
}

void pool_reserve(const struct pool *pool, struct reservations *reservations)
{
	reservations->kept_free |= pool->eligible;
	reservations->cpu_is_kept |= pool->placement->kind == DEVICE_CPU;
}

int pool_widest(const struct pool *pool)
{
	int most = (int)fmin(pool->placement->wanted, pool->refused_width ? pool->refused_width - 1 : MAX_GPUS);

	return pool->placement->kind == DEVICE_GPU ? (int)fmin(most, local_count_usable(pool)) : most;
}

bool pool_allows(const struct pool *pool, const struct grant *grant)
{
	char name[sizeof grant->name];

	if (grant->revision != pool->revision)
		return false;
	if (grant->kind != DEVICE_GPU || grant->kind != pool->placement->kind)
		return grant->kind == pool->placement->kind;
	local_name(grant->devices, name, sizeof name);
	return !(grant->devices & ~pool->eligible) && str_equal(name, grant->name);
}

device_set pool_vanished_gpus(const struct grant *grant)
{
	device_set vanished = 0;

	GPU_EACH(entry, grant->devices) {
		gpus_keep_fresh(SCAN_WHILE_HOLDING);
		if (!gpus[entry].facts.present && !grant->is_probe)
			vanished |= device_bit(entry);
	}
	return vanished;
}

struct remote *pool_start_worker(struct pool *pool, const struct grant *grant, struct order *order,
				 const struct remote_handlers *handlers, void *owner)
{
	struct remote *remote = OPS[grant->kind]->start_worker(pool, grant, handlers, owner);
	struct setup *setup = &order->setup;
	SCOPED(strv) struct strv masks = { 0 };

	setup->gpu = grant->kind != DEVICE_CPU;
	setup->cluster = grant->kind == DEVICE_CLUSTER;
	setup->daemon_silence = setup->cluster ? DAEMON_SILENCE : 0;
	if (setup->gpu || pool->placement->hide_gpus)
		gpus_visibility(grant->devices, &masks);
	/* Slurm sets the visibility variables itself, so for its jobs we only unset them. */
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

void pool_fence(struct pool *pool, enum device_kind kind, const struct device_fault *fault)
{
	OPS[kind]->fence(pool, fault);
}

bool pool_note_pass(struct pool *pool, const char *host)
{
	struct device_history *history = pool->history;
	bool has_changed = !history->ever_passed;

	history->ever_passed = true;
	ARRAY_EACH(avoided, history->avoided_hosts.items, history->avoided_hosts.count) {
		if (avoided->times && str_equal(avoided->host, host)) {
			avoided->times = 0;
			has_changed = true;
		}
	}
	return has_changed;
}

void pool_reset_failures(struct pool *pool)
{
	struct device_history *history = pool->history;

	readmit_gpus(pool);
	pool->losses_without_progress = 0;
	pool->next_worker_at = 0;
	while (history->avoided_hosts.count)
		free(history->avoided_hosts.items[--history->avoided_hosts.count].host);
}
