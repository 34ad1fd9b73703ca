/* local.c - grants this host's cpu and GPUs to runs. */
#include "common/clock.h"
#include "daemon/device/fence.h"
#include "daemon/device/gpus.h"
#include "daemon/device/holders.h"
#include "daemon/device/peer_requests.h"
#include "daemon/device/peers.h"
#include "daemon/loop/loop.h"

static const double SCAN_WHILE_CLIENTS_LEAVE = 0.2, SLOWEST_SCAN = 10;
enum { MOST_LOSSES_PER_SLOT = 10 };
/* With the probes' back-off, a GPU that has failed this many has been out of use for two minutes. */
enum { PROBES_OF_A_LOST_GPU = 6 };

static struct grant acquire_cpu(struct pool *pool, struct slot_demand demand, struct reservations *reservations)
{
	if (cpu_owner != pool && (cpu_owner || reservations->cpu_is_kept)) {
		pool->wait_reason = WAIT_REASON_QUEUED;
		/* The owner may give the cpu up later in this pass. A run of lower priority must not take it then. */
		reservations->cpu_is_kept |= demand.wants_more;
	}
	if (cpu_owner || reservations->cpu_is_kept || !demand.wants_more)
		return (struct grant){ .kind = DEVICE_NONE };
	cpu_owner = pool;
	return (struct grant){ .kind = DEVICE_CPU, .width = 1, .name = "cpu" };
}

static void release_cpu(const struct grant *grant)
{
	cpu_owner = NULL;
}

void local_name(device_set devices, char *name, size_t size)
{
	SCOPED(buf) struct buf text = { 0 };

	GPU_EACH(entry, devices)
		buf_printf(&text, "%s%d", text.len ? "+" : "gpu", gpus[entry].index);
	str_copy(name, size, buf_str(&text));
}

static enum availability state_of(size_t entry, const struct pool *pool, const struct reservations *reservations)
{
	struct device_facts facts = gpu_facts_for(entry, pool);

	return reservations->kept_free & device_bit(entry) ? DEVICE_OWNED
							   : device_availability(&facts, pool->campaign, mono_now());
}

device_set local_gpus_in_reach(const struct pool *pool, const struct reservations *reservations)
{
	enum availability states[MAX_GPUS];
	device_set reach = 0;

	GPU_EACH(entry, pool->eligible)
		states[entry] = state_of(entry, pool, reservations);
	peer_requests_restrict(states, pool->eligible, pool->placement->wanted);
	GPU_EACH(entry, pool->eligible) {
		bool stays_ours =
			gpus[entry].owner == pool && !gpus[entry].facts.health.fenced &&
			peer_requests_release(pool, &(struct grant){ .devices = device_bit(entry) }) == RELEASE_NEVER;

		if (stays_ours || states[entry] == DEVICE_FREE || states[entry] == DEVICE_UNKNOWN)
			reach |= device_bit(entry);
	}
	return reach;
}

int local_count_usable(const struct pool *pool)
{
	int count = 0;

	GPU_EACH(entry, pool->eligible | pool->failed_first_check) {
		const struct device_facts *facts = &gpus[entry].facts;

		if (facts->health.fenced)
			count += facts->health.failed_probes < PROBES_OF_A_LOST_GPU &&
				 mono_now() >= facts->health.distrusted_until;
		else
			count += facts->present || isinf(facts->scanned_at);
	}
	return count;
}

static struct grant acquire_gpus(struct pool *pool, struct slot_demand demand, struct reservations *reservations)
{
	enum availability states[MAX_GPUS];
	double now = mono_now();
	device_set candidates = 0, hives[MAX_GPUS];

	holders_log_foreign(pool);
	GPU_EACH(entry, pool->eligible) {
		struct device_facts facts = gpu_facts_for(entry, pool);
		double probe_at = fmax(facts.health.next_probe, facts.health.distrusted_until);
		bool fenced_by_run = facts.health.fenced && facts.health.fenced_by == pool->campaign;

		/* A run that wants no more GPUs still probes those that it has fenced. */
		if ((!demand.wants_more && !fenced_by_run) || (gpus[entry].owner == pool && !facts.health.fenced))
			continue;
		if (demand.devices && !(demand.devices & device_bit(entry)) && !facts.health.fenced)
			continue;
		candidates |= device_bit(entry);
		hives[entry] = hive_of(device_bit(entry));
		states[entry] = state_of(entry, pool, reservations);
		if (states[entry] == DEVICE_FENCED && !facts.owned && now < probe_at)
			loop_wake_in(fenced_by_run ? probe_at - now : 1);
	}
	peer_requests_restrict(states, candidates, demand.width);
	GPU_EACH(entry, candidates)
		if (states[entry] == DEVICE_UNKNOWN)
			gpus_keep_fresh(gpus[entry].facts.has_clients ? SCAN_WHILE_CLIENTS_LEAVE
								      : SCAN_WHILE_CLIENTS_LEAVE / 10);
	struct allotment allotment = devices_allot(states, hives, candidates, demand.width);
	struct grant grant = { .devices = allotment.take ? allotment.take : allotment.probe,
			       .is_probe = !allotment.take };

	reservations->kept_free |= allotment.keep_free;
	pool->wait_reason = allotment.wait_reason;
	pool->awaited_gpu = allotment.awaited_gpu;
	if (pool->wait_reason != WAIT_REASON_UNKNOWN && pool->wait_reason < WAIT_REASON_BUSY)
		pool->waiting_since = now;
	/* The longer the run has waited, the less often we scan. */
	if (pool->wait_reason >= WAIT_REASON_BUSY)
		gpus_keep_fresh(fmin(0.5 + (now - pool->waiting_since) / 10, SLOWEST_SCAN));
	if (!grant.devices || !peers_lock(grant.devices))
		return (struct grant){ .kind = DEVICE_NONE };
	grant.kind = DEVICE_GPU;
	grant.width = device_count(grant.devices);
	local_name(grant.devices, grant.name, sizeof grant.name);
	gpus_claim(grant.devices, pool);
	if (peers_lock_problem() && !grant.is_probe)
		POOL_NOTIFY(pool, log_event, "other users' daemons may take %s too: %s", grant.name,
			    peers_lock_problem());
	return grant;
}

static void release_gpus(const struct grant *grant)
{
	gpus_claim(grant->devices, NULL);
}

static struct remote *start_worker(struct pool *pool, const struct grant *grant, const struct remote_handlers *handlers,
				   void *owner)
{
	return remote_start(NULL, NULL, handlers, owner);
}

static void explain_loss(struct pool *pool, const struct lost_worker *worker, loss_explained *done, void *owner)
{
	struct loss loss = { .cause = CAUSE_WORKER_LOST, .stuck = worker->end->stuck };
	SCOPED(str) char *last_error = text_last_line(worker->end->errors);

	if (!worker->was_closed) {
		POOL_NOTIFY(pool, log_event, "%s: its worker %s, and is replaced%s%s", worker->slot,
			    worker->end->fell_silent ? "hung" : "was lost", *last_error ? ": " : "", last_error);
		pool->next_worker_at = mono_now() + backoff_seconds(pool->losses_without_progress++, 50) / 50;
		loss.ends_grant = pool->losses_without_progress >= MOST_LOSSES_PER_SLOT * pool_slots(pool);
	}
	if (loss.ends_grant)
		POOL_NOTIFY(pool, halt, "its workers keep dying before any test ends: see %s/daemon.log, then resume",
			    loop.home);
	done(owner, &loss);
}

const struct device_ops CPU_OPS = {
	.acquire = acquire_cpu, .release = release_cpu, .start_worker = start_worker, .explain_loss = explain_loss
};
const struct device_ops GPU_OPS = { .acquire = acquire_gpus,
				    .release = release_gpus,
				    .fence = fence_gpus,
				    .start_worker = start_worker,
				    .explain_loss = explain_loss };
