#include "daemon/device/wait_reason.h"

#include "common/text.h"
#include "daemon/device/clients.h"
#include "daemon/device/gpus.h"
#include "daemon/device/holders.h"
#include "daemon/loop/loop.h"
#include "daemon/store/runs.h"
#include "proto/gpu_clients.h"

static const char *who_waits(const struct pool *pool)
{
	return pool_only_collects(pool) ? "the collection" : "the campaign";
}

static char *name_owner(const struct pool *owner)
{
	if (pool_only_collects(owner))
		return xstrdup("a --collect-only");
	SCOPED(json) cJSON *campaign = store_campaign(loop.store, owner->campaign);

	if (json_str(campaign, "name"))
		return xasprintf("campaign %ld (%s)", owner->campaign, json_str(campaign, "name"));
	return xasprintf("campaign %ld", owner->campaign);
}

static char *explain_queued(const struct pool *pool, const struct pool *cpu_owner)
{
	SCOPED(strv) struct strv owners = { 0 };
	bool on_cpu = pool->placement->kind == DEVICE_CPU;

	if (on_cpu && cpu_owner)
		strv_push_owned(&owners, name_owner(cpu_owner));
	GPU_EACH(entry, pool->eligible) {
		SCOPED(str) char *owner = gpus[entry].owner ? name_owner(gpus[entry].owner) : NULL;

		if (owner && !strv_contains(&owners, owner))
			strv_push(&owners, owner);
	}
	SCOPED(str) char *names = strv_join(&owners, ", ");

	return xasprintf("%s %s%s", on_cpu ? "the cpu is" : "the GPUs that it may use are",
			 owners.count ? "held by " : "kept for a campaign that is ahead in the queue", names);
}

static char *explain_unknown(const struct pool *pool)
{
	if (gpus_driver_is_silent())
		return xasprintf(
			"the GPU driver does not answer: see 'campaign doctor'; %s goes on by itself once it does",
			who_waits(pool));
	return xasprintf("it is finding out whether %s is free", gpu_label(pool->lacking).text);
}

static char *explain_busy(const struct pool *pool)
{
	SCOPED(json) cJSON *clients = clients_in_the_way(gpus[pool->lacking].seen, &pool->settings->ignored_clients);
	SCOPED(str) char *names = gpu_clients_text(clients);
	SCOPED(str) char *command = pool_only_collects(pool) ? NULL : xasprintf("campaign set %ld ", pool->campaign);

	return xasprintf("%s is in use by %s; %s goes on by itself once it is free. If that only monitors "
			 "the GPU, use '%s--ignore-client %ld' (or its name, or all)",
			 gpu_label(pool->lacking).text, names, who_waits(pool), str_or(command, ""),
			 json_int(json_first(clients), "pid", 0));
}

static char *explain_fenced(size_t entry)
{
	return xasprintf(
		"%s is fenced: %s; the campaign goes on by itself once it passes a check", gpu_label(entry).text,
		gpus[entry].facts.present ? str_or(json_str(gpus[entry].record, "problem"), "it failed a check")
					  : "it has vanished");
}

/* NULL unless a colleague or a borrower is the reason. */
static char *explain_shared(const struct pool *pool)
{
	if ((pool->wait_reason != WAIT_REASON_BUSY && pool->wait_reason != WAIT_REASON_UNHEALTHY) ||
	    gpus[pool->lacking].facts.health.fenced)
		return NULL;
	SCOPED(str) char *reason = holders_explain(pool->lacking);

	if (!reason && pool->wait_reason == WAIT_REASON_BUSY)
		reason = holders_explain_promise(pool->lacking);
	return reason ? xasprintf("%s; %s goes on by itself once it can be had", reason, who_waits(pool)) : NULL;
}

char *wait_reason_explain(const struct pool *pool, const struct pool *cpu_owner)
{
	char *shared = explain_shared(pool);

	if (shared)
		return shared;
	switch (pool->wait_reason) {
	case WAIT_REASON_UNKNOWN:
		return explain_unknown(pool);
	case WAIT_REASON_QUEUED:
		return explain_queued(pool, cpu_owner);
	case WAIT_REASON_BUSY:
		return explain_busy(pool);
	case WAIT_REASON_UNHEALTHY:
		return explain_fenced(pool->lacking);
	case WAIT_REASON_NONE:
	case WAIT_REASON_PENDING:
		break;
	}
	return xstrdup("the daemon is getting it ready");
}
