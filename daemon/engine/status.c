/* The status object: the store's facts, and for a live run what only memory knows. */
#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/engine/gpus.h"
#include "daemon/engine/slot.h"
#include "daemon/engine/work.h"
#include "daemon/intake/launch.h"
#include "daemon/store/notices.h"
#include "daemon/store/runs.h"

static void add_counts(cJSON *status, struct scope scope, struct scope run, bool frozen)
{
	/* A manifest that is still being stored has no total yet. */
	struct tally own = frozen ? store_tally(engine.store, run) : (struct tally){ 0 };
	struct tally shown = scope.run || (!frozen && run.run == 1) ? own : store_tally(engine.store, scope);

	json_set_int(status, "total", shown.total);
	json_set_int(status, "pending", shown.nodes[OUTCOME_PENDING]);
	json_set_int(status, "excluded", shown.nodes[OUTCOME_EXCLUDED]);
	json_set_int(status, "flaky", shown.flaky);
	json_set(status, "counts", tally_to_json(&shown));
	cJSON *progress = json_object_at(status, "progress");

	json_set_int(progress, "run", run.run);
	json_set_int(progress, "total", own.total);
	json_set_int(progress, "done", own.total - own.nodes[OUTCOME_PENDING]);
}

static const char *doing(const struct slot *slot)
{
	if (slot_is_checking(slot))
		return slot->holding->is_probe ? "recovering" : "checking";
	if (!slot->ready)
		return slot->holding->kind == ON_CLUSTER ? "pending" : "starting";
	if (!slot->current)
		return "idle";
	return slot->current->role == ROLE_DISCOVERY ? "discovering" : slot->current->ready ? "testing" : "importing";
}

static void add_slot(cJSON *status, const struct slot *slot)
{
	const struct batch *batch = slot->current;
	const struct discovery *discovery = slot->run->discoverer == slot ? slot->run->discovery : NULL;
	cJSON *entry = json_push_object(json_array_at(status, "slots"));
	int spares = 0;

	LIST_EACH(other, slot->batches)
		spares += other->role == ROLE_SPARE;
	json_set_str(entry, "slot", slot->name);
	json_set_str(entry, "host", slot->host);
	json_set_str(entry, "doing", doing(slot));
	json_set_str(entry, "file",
		     discovery && discovery->current >= 0 ? discovery->files[discovery->current].path
		     : batch                              ? batch->file
							  : NULL);
	json_set_int(entry, "spares", spares);
	if (!batch || batch->role != ROLE_BATCH || batch->running < 0)
		return;
	const char *nodeid = work_nodeid(slot->run->work, batch->running);
	cJSON *active = json_push_object(json_array_at(status, "active"));

	json_set_str(active, "slot", slot->name);
	json_set_str(active, "host", slot->host);
	json_set_str(active, "nodeid", nodeid);
	json_set_seconds(active, "seconds", mono_now() - batch->running_since);
	json_set_num(active, "timeout", run_timeout_for(slot->run, nodeid));
}

static const char *next_node(const struct run *run)
{
	int running = -1;

	if (!run->work)
		return NULL;
	LIST_EACH(holding, run->holdings)
		LIST_EACH(slot, holding->slots)
			if (running < 0 && slot->current && slot->current->role == ROLE_BATCH)
				running = slot->current->running;
	int node = claim_next_node(&run->work->queue, running);

	return node < 0 ? NULL : work_nodeid(run->work, node);
}

static void add_live(cJSON *status, struct run *run)
{
	const struct schedule *schedule = &run->settings.schedule;
	cJSON *shown = json_get(status, "schedule");

	LIST_EACH(holding, run->holdings)
		LIST_EACH(slot, holding->slots)
			add_slot(status, slot);
	GPU_EACH(entry, run->eligible)
		if (gpus[entry].owner == run || gpus[entry].facts.health.fenced || run->state == RUN_WAITING)
			cJSON_AddItemToArray(json_array_at(status, "gpus"), gpu_to_json(entry));
	json_set_str(status, "next", next_node(run));
	json_set_seconds(status, "active_seconds", run_active_seconds(run));
	json_set_bool(shown, "open", schedule_is_open(schedule, wall_now()));
	json_set_time(shown, "next_boundary", schedule_next_boundary(schedule, wall_now()));
	json_set(status, "eta", forecast_to_json(run));
	if (run->wish == WISH_PAUSE && run->state != RUN_PAUSED)
		json_set_bool(status, "pausing", true);
	for (size_t i = 0; i < ACTIVITY_COUNT; i++)
		json_set_seconds(json_object_at(status, "slot_seconds"), ACTIVITY_NAMES[i], run->slot_time[i]);
}

static void add_times(cJSON *status, struct scope run, const cJSON *row)
{
	SCOPED(json) cJSON *activity = store_activity(engine.store, run, 0);

	json_set_time(status, "created", json_num(row, "created", 0));
	json_set_time(status, "finished", json_num(row, "finished", 0));
	json_set_seconds(status, "active_seconds", json_num(activity, "seconds", 0));
	json_set_seconds(status, "wall_seconds",
			 fmax(0, json_num(row, "finished", wall_now()) - json_num(row, "created", 0)));
	json_set_int(status, "pauses", json_int(activity, "pauses", 0));
	json_set_int(status, "resumes", json_int(activity, "resumes", 0));
	json_set(status, "slot_seconds", json_copy(json_get(json_get(row, "memory"), "slot_seconds")));
	cJSON *schedule = json_object_at(status, "schedule");

	json_set_str(schedule, "timezone", str_or(json_str(json_get(row, "options"), "timezone"), "UTC"));
	json_set_bool(schedule, "open", true);
	json_set_time(schedule, "next_boundary", 0);
}

static void add_state(cJSON *status, const cJSON *row)
{
	enum run_state state = run_state_parse(json_str(row, "state"));
	bool stalled = engine.outage && state != RUN_PAUSED && !run_state_ends_waiting(state);

	json_set_str(status, "state", run_state_name(stalled ? RUN_WAITING : state));
	json_set_str(status, "reason", stalled ? "disk_full" : json_str(row, "reason"));
	json_set_str(status, "detail", stalled ? engine.outage : json_str(row, "detail"));
}

cJSON *status_of(struct scope scope)
{
	SCOPED(json) cJSON *campaign = store_campaign(engine.store, scope.campaign);
	struct scope run = { scope.campaign, scope.run ? scope.run : (int)json_int(campaign, "runs", 0) };
	SCOPED(json) cJSON *row = store_run(engine.store, run);

	if (!row)
		return NULL;
	SCOPED(json) cJSON *first =
		!scope.run && run.run > 1 ? store_run(engine.store, (struct scope){ run.campaign, 1 }) : NULL;
	SCOPED(str) char *artifacts = artifacts_path(engine.home, scope.campaign, scope.run);
	struct run *live = engine_find_run(scope.campaign);
	cJSON *memory = json_object_at(row, "memory"), *status = cJSON_CreateObject();

	json_set_int(status, "id", scope.campaign);
	json_set_str(status, "name", json_str(campaign, "name"));
	add_state(status, row);
	json_set_str(status, "kind", json_str(row, "kind"));
	json_set_str(status, "invalid", json_str(row, "invalid_reason"));
	add_counts(status, scope, run, json_str(row, "manifest_sha256"));
	json_array_at(status, "active");
	json_array_at(status, "slots");
	json_array_at(status, "gpus");
	json_set_str(status, "next", NULL);
	add_times(status, run, row);
	json_set(status, "eta", NULL);
	json_set(status, "failures", json_copy(json_array_at(memory, "failures")));
	JSON_EACH(failure, json_set(status, "session_failures", store_session_failures(engine.store, scope)))
		json_remove(failure, "traceback");
	json_set(status, "warnings", store_warnings(engine.store, scope));
	json_set(status, "differing_hosts", json_copy(json_array_at(memory, "odd_hosts")));
	json_set_str(status, "device", json_str(json_get(memory, "placement"), "kind"));
	json_set_str(status, "manifest_sha256", json_str(first ? first : row, "manifest_sha256"));
	json_set_str(status, "artifacts", artifacts);
	if (live && live->scope.run == run.run)
		add_live(status, live);
	return status;
}
