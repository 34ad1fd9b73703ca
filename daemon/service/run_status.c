#include "daemon/service/run_status.h"

#include "common/clock.h"
#include "daemon/core/claim.h"
#include "daemon/device/gpus.h"
#include "daemon/device/holders.h"
#include "daemon/engine/active_interval.h"
#include "daemon/engine/allocation.h"
#include "daemon/engine/discover.h"
#include "daemon/engine/forecast.h"
#include "daemon/engine/shared_gpu.h"
#include "daemon/engine/signatures.h"
#include "daemon/engine/work.h"
#include "daemon/experiment/experiment.h"
#include "daemon/intake/launch.h"
#include "daemon/report/forecast_json.h"
#include "daemon/report/series_judgement.h"
#include "daemon/store/notices.h"
#include "daemon/store/results.h"
#include "daemon/store/unfinished.h"

static void add_counts(cJSON *status, struct scope scope, struct scope run, bool frozen)
{
	/* A manifest that is still being stored has no total yet. */
	struct tally own = frozen ? store_tally(loop.store, run) : (struct tally){ 0 };
	struct tally shown = scope.run || (!frozen && run.run == 1) ? own : store_tally(loop.store, scope);

	json_set_int(status, "total", shown.total);
	json_set_int(status, "pending", shown.nodes[OUTCOME_PENDING]);
	json_set_int(status, "not_run", shown.nodes[OUTCOME_NOT_RUN]);
	json_set_int(status, "excluded", shown.nodes[OUTCOME_EXCLUDED]);
	json_set_int(status, "flaky", shown.flaky);
	json_set(status, "counts", tally_to_json(&shown));
	tally_set_causes(status, &shown);
	cJSON *progress = json_object_at(status, "progress");

	json_set_int(progress, "run", run.run);
	json_set_int(progress, "total", own.total);
	json_set_int(progress, "done", own.total - own.nodes[OUTCOME_PENDING] - own.nodes[OUTCOME_NOT_RUN]);
	json_set(progress, "counts", tally_to_json(&own));
}

static void add_unfinished(cJSON *status, struct scope scope)
{
	const cJSON *failures = json_set(status, "provisional_failures", store_provisional_failures(loop.store, scope));
	SCOPED(str) char *why = store_why_unfinished(loop.store, scope, json_int(failures, "count", 0));

	json_set_str(status, "unfinished", why);
}

static const char *activity_name(const struct slot *slot)
{
	if (slot->state == SLOT_CHECKING)
		return slot->context.grant->is_probe ? "recovering" : "checking";
	if (slot->state < SLOT_IDLE || slot->state == SLOT_LOST)
		return slot->context.grant->kind == DEVICE_CLUSTER ? "pending" : "starting";
	if (!slot->current)
		return "idle";
	if (batch_is_discovery(slot->current->state))
		return "discovering";
	return slot->current->state == BATCH_STARTING ? "importing" : "testing";
}

static void add_slot(cJSON *status, const struct slot *slot, const struct work *work)
{
	const struct batch *batch = slot->current;
	const struct slot_context *context = &slot->context;
	cJSON *entry = json_push_object(json_array_at(status, "slots"));
	int spares = 0;

	LIST_EACH(other, slot->batches)
		spares += batch_is_spare(other->state);
	json_set_str(entry, "slot", context->name);
	json_set_str(entry, "host", context->host);
	json_set_str(entry, "doing", activity_name(slot));
	json_set_str(entry, "file", str_or(discover_file(context), batch ? batch->file : NULL));
	json_set_int(entry, "spares", spares);
	if (!batch || batch->running < 0)
		return;
	const char *nodeid = work_nodeid(work, batch->running);
	double usual = work->queue.nodes[batch->running].history;
	cJSON *active = json_push_object(json_array_at(status, "active"));

	json_set_str(active, "slot", context->name);
	json_set_str(active, "host", context->host);
	json_set_str(active, "nodeid", nodeid);
	json_set_seconds(active, "seconds", mono_now() - batch->running_since);
	json_set_num(active, "timeout",
		     batch->vitals.timeout > 0 ? batch->vitals.timeout : run_timeout_for(context->run, nodeid));
	json_set_num(active, "pid", batch->vitals.pid ? (double)batch->vitals.pid : NAN);
	json_set_num(active, "cpu_percent", batch->vitals.cores < 0 ? NAN : round(100 * batch->vitals.cores));
	json_set_seconds(active, "quiet_seconds", batch->vitals.quiet);
	json_set_seconds(active, "usual_seconds", usual < 0 ? NAN : usual);
}

/* Adds the run's slots and the test that comes next. Returns the GPUs that the run holds. */
static device_set add_work(cJSON *status, const struct run *run)
{
	const struct work *work = run_view(run).work;
	device_set held = 0;
	int running = -1;

	SLOT_EACH(slot, run) {
		if (slot->state != SLOT_CLOSED)
			add_slot(status, slot, work);
		running = running < 0 ? slot_running_node(slot) : running;
		held |= slot->context.grant->devices;
	}
	int next = work ? claim_next_node(&work->queue, running) : -1;

	if (next >= 0)
		json_set_str(status, "next", work_nodeid(work, next));
	return held;
}

static void add_sharing(cJSON *status, const struct run *run)
{
	struct run_view view = run_view(run);
	cJSON *sharing = json_object_at(status, "sharing");

	json_set_int(sharing, "jobs", view.settings->jobs);
	json_set_int(sharing, "most", view.settings->most_jobs);
	json_set_str(sharing, "reason", shared_gpu_limit(run).name);
	json_set_str(sharing, "detail", shared_gpu_limit(run).text);
	json_set(sharing, "variables",
		 view.record->placement.kind == DEVICE_GPU
			 ? launch_thread_variables(&view.build->env, shared_gpu_threads(run))
			 : NULL);
}

static void add_common_failure(cJSON *status, const struct run *run)
{
	int failed, of;
	const char *signature = signatures_common(run, &failed, &of);

	if (!signature)
		return;
	cJSON *shown = json_object_at(status, "common_failure");

	json_set_str(shown, "signature", signature);
	json_set_int(shown, "nodes", failed);
	json_set_int(shown, "of", of);
}

/* Replaces what the store knows with what the engine knows now. */
static void add_live(cJSON *status, const struct run *run)
{
	struct run_view view = run_view(run);
	cJSON *schedule = json_get(status, "schedule");
	SCOPED(str) char *waits_for = run_explain_wait(run);
	device_set held = 0;

	FAMILY_EACH(member, run)
		held |= add_work(status, member);
	GPU_EACH(entry, view.eligible_gpus)
		if ((held & device_bit(entry)) || gpus[entry].facts.health.fenced || view.state == RUN_WAITING)
			cJSON_AddItemToArray(json_array_at(status, "gpus"), holders_gpu_to_json(entry));
	if (waits_for && !json_str(status, "detail"))
		json_set_str(status, "detail", waits_for);
	json_set_seconds(status, "active_seconds", active_interval_seconds(run));
	json_set_bool(schedule, "open", schedule_is_open(&view.settings->schedule, wall_now()));
	json_set_time(schedule, "next_boundary", schedule_next_boundary(&view.settings->schedule, wall_now()));
	json_set_time(schedule, "time_limit", view.time_limit_ends);
	json_set(status, "eta", forecast_to_json(forecast_of(run)));
	if (view.settings->most_jobs > 1)
		add_sharing(status, run);
	add_common_failure(status, run);
	if (view.record->control.intent == INTENT_PAUSE && view.state != RUN_PAUSED)
		json_set_bool(status, "pausing", true);
}

static void add_times(cJSON *status, struct scope run, const cJSON *row)
{
	SCOPED(json) cJSON *activity = store_activity(loop.store, run);

	json_set_time(status, "created", json_num(row, "created", 0));
	json_set_time(status, "finished", json_num(row, "finished", 0));
	json_set_seconds(status, "active_seconds", json_num(activity, "seconds", 0));
	json_set_seconds(status, "wall_seconds",
			 fmax(0, json_num(row, "finished", wall_now()) - json_num(row, "created", 0)));
	json_set_int(status, "pauses", json_int(activity, "pauses", 0));
	json_set_int(status, "resumes", json_int(activity, "resumes", 0));
	cJSON *schedule = json_object_at(status, "schedule");

	json_set_str(schedule, "timezone", str_or(option_text(json_get(row, "options"), OPT_timezone), "UTC"));
	json_set_bool(schedule, "open", true);
	json_set_time(schedule, "next_boundary", 0);
	json_set_time(schedule, "time_limit", 0);
}

/* While the store cannot be written it cannot say so itself, so the stored state is overridden here. */
static void add_state(cJSON *status, const cJSON *row)
{
	enum run_state state = run_state_parse(json_str(row, "state"));
	bool stalled = loop.outage && state != RUN_PAUSED && !run_state_ends_waiting(state);

	json_set_str(status, "state", run_state_name(stalled ? RUN_WAITING : state));
	json_set_str(status, "reason",
		     stalled ? REASON_NAMES[loop.is_locked_out ? REASON_STORE_LOCKED : REASON_DISK_FULL]
			     : json_str(row, "reason"));
	json_set_str(status, "detail", stalled ? loop.outage : json_str(row, "detail"));
}

static void add_search(cJSON *status, struct scope run, bool is_live)
{
	cJSON *progress = store_document(loop.store, run, PROGRESS_DOCUMENT);

	if (!progress)
		return;
	json_set(status, "search", progress);
	if (is_live)
		return;
	json_set_int(progress, "builds_left", 0);
	json_set_str(progress, "revision", NULL);
	json_set_str(progress, "doing", NULL);
}

cJSON *status_of(struct scope scope)
{
	SCOPED(json) cJSON *campaign = store_campaign(loop.store, scope.campaign);
	struct scope run = { .campaign = scope.campaign,
			     .run = scope.run ? scope.run : store_main_run(loop.store, scope.campaign) };
	SCOPED(json) cJSON *row = store_run(loop.store, run);

	if (!row)
		return NULL;
	SCOPED(json) cJSON *first =
		!scope.run && run.run > 1 ? store_run(loop.store, (struct scope){ run.campaign, 1 }) : NULL;
	SCOPED(str) char *artifacts = artifacts_path(loop.home, scope.campaign, scope.run);
	struct run *live = run_find(run);
	SCOPED(run_record) struct run_record stored = run_record_of(live && !loop.is_reading_committed ? NULL : row);
	const struct run_record *record = live ? run_view(live).record : &stored;
	cJSON *status = cJSON_CreateObject();

	json_set_int(status, "id", scope.campaign);
	json_set_str(status, "name", json_str(campaign, "name"));
	json_set(status, "series", night_stored_summary(loop.store, campaign));
	json_set_time(status, "submitted", json_num(first ? first : row, "created", 0));
	add_state(status, row);
	json_set_str(status, "kind", json_str(row, "kind"));
	json_set_str(status, "invalid", json_str(row, "invalid_reason"));
	add_counts(status, scope, run, json_str(row, "manifest_sha256"));
	add_unfinished(status, scope);
	json_array_at(status, "active");
	json_array_at(status, "slots");
	json_array_at(status, "gpus");
	json_set_str(status, "next", NULL);
	add_times(status, run, row);
	json_set(status, "slot_seconds", run_record_slot_seconds(record));
	json_set(status, "eta", NULL);
	json_set(status, "sharing", NULL);
	json_set(status, "common_failure", NULL);
	json_set(status, "failures", json_copy((loop.is_reading_committed ? &stored : record)->failures));
	JSON_EACH(failure, json_set(status, "session_failures", store_session_failures(loop.store, scope)))
		json_remove(failure, "traceback");
	json_set(status, "warnings", store_warnings(loop.store, scope));
	json_set(status, "differing_hosts", json_from_strv(&record->odd_hosts));
	json_set_str(status, "device", DEVICE_KIND_NAMES[record->placement.kind]);
	json_set_str(status, "manifest_sha256", json_str(first ? first : row, "manifest_sha256"));
	json_set_str(status, "artifacts", artifacts);
	add_search(status, run, live);
	if (live)
		add_live(status, live);
	return status;
}
