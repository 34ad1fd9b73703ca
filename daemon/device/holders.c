#include "daemon/device/holders.h"

#include <unistd.h>

#include "daemon/device/gpus.h"
#include "daemon/device/loans.h"
#include "daemon/device/peers.h"
#include "daemon/loop/loop.h"
#include "daemon/store/runs.h"
#include "proto/gpu_clients.h"

const struct pool *cpu_owner;

/* Adds this daemon's own loans to the view, so that they are described as a peer's would be. */
static struct peers_view view_of(size_t entry)
{
	struct peers_view view = peers_view(entry);
	const struct loan *loan = loans_held(entry);

	if (loan) {
		view.holder = (struct lock_holder){ .exists = true, .pid = view.holder.pid, .uid = geteuid() };
		view.owner = (struct gpu_owner_info){ .is_loan = true, .until = loan->until };
	}
	if (loans_recall(entry)) {
		view.recall = loans_recall(entry);
		view.borrower = geteuid();
	}
	return view;
}

/* The time is absolute, because a countdown would make the run's detail change, and be stored, all the time. */
static char *describe_holder(const struct peers_view *view)
{
	const struct gpu_owner_info *owner = &view->owner;
	struct buf text = { 0 };

	buf_printf(&text, "%s by %s", owner->is_loan ? "borrowed" : "held",
		   view->holder.uid < 0 ? "another user" : user_name(view->holder.uid).text);
	if (owner->campaign)
		buf_printf(&text, " for campaign %ld", owner->campaign);
	else if (!owner->is_loan && view->holder.pid)
		buf_printf(&text, " as pid %ld", view->holder.pid);
	if (owner->name)
		buf_printf(&text, " (%s)", owner->name);
	if (owner->until > 0)
		buf_printf(&text, ", %s %.16sZ", owner->is_loan ? "until" : "ETA",
			   format_rfc3339(60 * ceil(owner->until / 60)).text);
	if (owner->campaign)
		buf_printf(&text, ", %s --lend", owner->lends ? "with" : "without");
	return buf_take(&text);
}

static char *describe_peer_fence(size_t entry, const struct peers_view *view)
{
	if (gpus[entry].facts.health.fenced || !view->is_fenced)
		return NULL;
	return xasprintf("%s (found by %s)", view->fence.problem, user_name(view->fence.uid).text);
}

char *holders_explain(size_t entry)
{
	struct peers_view view = view_of(entry);
	SCOPED(str) char *holder = view.holder.exists ? describe_holder(&view) : NULL;
	SCOPED(str) char *fence = describe_peer_fence(entry, &view);

	if (gpus[entry].owner && pool_only_collects(gpus[entry].owner))
		return xasprintf("%s is held by your --collect-only", gpu_label(entry).text);
	if (holder)
		return xasprintf("%s is %s", gpu_label(entry).text, holder);
	return fence ? xasprintf("%s is fenced: %s", gpu_label(entry).text, fence) : NULL;
}

char *holders_explain_recall(size_t entry)
{
	struct peers_view view = view_of(entry);

	return view.recall ? xasprintf("%s is about to be borrowed by %s", gpu_label(entry).text,
				       user_name(view.borrower).text)
			   : NULL;
}

static const char *problem_of(const struct gpu *gpu)
{
	return gpu->facts.present ? json_str(gpu->record, "problem") : "it has vanished";
}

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

static char *explain_queued(const struct pool *pool)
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

static char *explain_busy(const struct pool *pool)
{
	SCOPED(json) cJSON *clients =
		gpu_info_clients(&gpus[pool->awaited_gpu].info, client_is_in_the_way, &pool->settings->ignored_clients);
	SCOPED(str) char *names = gpu_clients_text(clients);
	SCOPED(str) char *command = pool_only_collects(pool) ? NULL : xasprintf("campaign set %ld ", pool->campaign);

	return xasprintf("%s is in use by %s; %s goes on by itself once it is free. If that only monitors "
			 "the GPU, use '%s--ignore-client %ld' (or its name, or all)",
			 gpu_label(pool->awaited_gpu).text, names, who_waits(pool), str_or(command, ""),
			 json_int(json_first(clients), "pid", 0));
}

char *pool_explain_wait(const struct pool *pool)
{
	const struct gpu *gpu = &gpus[pool->awaited_gpu];
	bool is_busy = pool->wait_reason == WAIT_REASON_BUSY;

	if ((is_busy || pool->wait_reason == WAIT_REASON_UNHEALTHY) && !gpu->facts.health.fenced) {
		SCOPED(str) char *reason = holders_explain(pool->awaited_gpu);

		if (!reason && is_busy)
			reason = holders_explain_recall(pool->awaited_gpu);
		if (reason)
			return xasprintf("%s; %s goes on by itself once it is available", reason, who_waits(pool));
	}
	switch (pool->wait_reason) {
	case WAIT_REASON_UNKNOWN:
		if (!gpus_driver_is_silent())
			return xasprintf("it is finding out whether %s is free", gpu_label(pool->awaited_gpu).text);
		return xasprintf(
			"the GPU driver does not answer: see 'campaign doctor'; %s goes on by itself once it does",
			who_waits(pool));
	case WAIT_REASON_QUEUED:
		return explain_queued(pool);
	case WAIT_REASON_BUSY:
		return explain_busy(pool);
	case WAIT_REASON_UNHEALTHY:
		return xasprintf("%s is fenced: %s; the campaign goes on by itself once it passes a check",
				 gpu_label(pool->awaited_gpu).text, str_or(problem_of(gpu), "it failed a check"));
	case WAIT_REASON_PENDING:
		return xstrdup(pool->pending_reason);
	case WAIT_REASON_NONE:
		break;
	}
	return xstrdup("the daemon is preparing the run");
}

/* On a GPU that a run holds, this lists only the clients that are known not to be ours. */
static cJSON *clients_to_json(const struct gpu *gpu)
{
	if (gpu->owner && gpu->facts.present)
		return gpu_info_clients(&gpu->info, client_is_foreign, &gpu->owner->settings->ignored_clients);
	if (gpu->facts.has_clients)
		return gpu_info_clients(&gpu->info, client_is_in_the_way, &(struct strv){ 0 });
	return cJSON_CreateArray();
}

void holders_log_foreign(const struct pool *pool)
{
	static struct logged {
		double scanned_at, released_at;
		char names[1024];
	} last_logged[MAX_GPUS];

	GPU_EACH(entry, pool->eligible) {
		const struct gpu *gpu = &gpus[entry];
		struct logged *last = &last_logged[entry];

		if (gpu->owner != pool || !gpu->facts.present || last->scanned_at == gpu->facts.scanned_at)
			continue;
		struct logged now = { .scanned_at = gpu->facts.scanned_at, .released_at = gpu->facts.released_at };
		SCOPED(json) cJSON *foreign = clients_to_json(gpu);
		SCOPED(str) char *names = gpu_clients_text(foreign);

		str_copy(now.names, sizeof now.names, names);
		/* If the GPU was released since the last line, its new owner's log has nothing about them yet. */
		bool has_changed = !str_equal(now.names, last->released_at == now.released_at ? last->names : "");

		*last = now;
		if (has_changed && *names)
			POOL_NOTIFY(pool, log_event, "%s is shared with another program: %s", gpu_label(entry).text,
				    now.names);
		else if (has_changed)
			POOL_NOTIFY(pool, log_event, "%s is no longer shared", gpu_label(entry).text);
	}
}

static cJSON *holder_to_json(const struct peers_view *view)
{
	SCOPED(str) char *summary = describe_holder(view);
	const struct lock_holder *holder = &view->holder;
	cJSON *out = cJSON_CreateObject();

	json_set_str(out, "user", holder->uid < 0 ? NULL : user_name(holder->uid).text);
	json_set_num(out, "uid", holder->uid < 0 ? NAN : (double)holder->uid);
	json_set_num(out, "pid", holder->pid ? (double)holder->pid : NAN);
	json_set_num(out, "campaign", view->owner.campaign ? (double)view->owner.campaign : NAN);
	json_set_str(out, "name", view->owner.name);
	json_set_time(out, "eta", view->owner.until);
	json_set_bool(out, "lends", view->owner.lends);
	json_set_bool(out, "borrowed", view->owner.is_loan);
	json_set_str(out, "summary", summary);
	return out;
}

cJSON *holders_gpu_to_json(size_t entry)
{
	struct peers_view view = view_of(entry);
	const struct gpu *gpu = &gpus[entry];
	SCOPED(str) char *peer_fence = gpu->facts.present ? describe_peer_fence(entry, &view) : NULL;
	cJSON *out = cJSON_CreateObject();
	const char *state = "idle";

	if (gpu->facts.health.fenced || !gpu->facts.present || peer_fence)
		state = "unhealthy";
	else if (gpu->owner)
		state = "running";
	else if (gpu->facts.has_clients || view.holder.exists)
		state = "busy";
	json_set_num(out, "index", gpu->index >= 0 ? gpu->index : NAN);
	json_set_str(out, "vendor", gpu->info.vendor);
	json_set_str(out, "arch", gpu->info.arch);
	json_set_str(out, "name", gpu->info.name);
	json_set_str(out, "bus", gpu->info.bus);
	json_set_str(out, "uuid", gpu->info.uuid);
	json_set_str(out, "hive", gpu->info.hive);
	json_set_str(out, "render_node", gpu->info.render_node);
	json_set_num(out, "memory", gpu->info.memory);
	json_set_num(out, "memory_used", gpu->info.memory_used);
	json_set_num(out, "temperature", gpu->info.temperature);
	json_set_str(out, "state", state);
	json_set_num(out, "owner", gpu->owner && !pool_only_collects(gpu->owner) ? (double)gpu->owner->campaign : NAN);
	cJSON *pids = json_array_at(out, "clients");

	JSON_EACH(client, json_set(out, "client_details", clients_to_json(gpu)))
		json_push_num(pids, json_num(client, "pid", 0));
	json_set_bool(out, "mig", gpu->info.mig);
	json_set(out, "silent", json_from_strv(&gpu->info.silent));
	json_set_str(out, "problem", str_or(peer_fence, problem_of(gpu)));
	json_set(out, "last_check", json_copy(json_get(gpu->record, "last_check")));
	json_set(out, "faults", json_copy(json_array_at(gpu->record, "faults")));
	json_set(out, "holder", view.holder.exists ? holder_to_json(&view) : NULL);
	return out;
}
