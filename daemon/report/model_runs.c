/* The part of the report's model that describes each run. */
#include "daemon/gpu/smoke.h"
#include "daemon/intake/settings.h"
#include "daemon/report/compare.h"
#include "daemon/report/reruns.h"
#include "daemon/store/events.h"
#include "daemon/store/journal.h"
#include "daemon/store/runs.h"

/* PyTorch's bot enables a disabled test again after this many passes and no failure. */
enum { PASSES_TO_RETURN = 150 };

void scope_runs(struct store *store, struct scope scope, int *first, int *last)
{
	SCOPED(json) cJSON *campaign = store_campaign(store, scope.campaign);

	*first = scope.run ? scope.run : 1;
	*last = scope.run ? scope.run : (int)json_int(campaign, "runs", 0);
}

static cJSON *describe_selection(const cJSON *options)
{
	cJSON *selection = cJSON_CreateObject();

	OPTION_EACH(option, SELECTS_TESTS)
		if (option_value(options, option->id))
			option_put(selection, option->id, json_copy(option_value(options, option->id)));
	return selection;
}

static cJSON *describe_health(struct store *store, struct scope run)
{
	SCOPED(json) cJSON *checks = store_run_events(store, run, "health");
	cJSON *health = cJSON_CreateObject(), *failed = json_array_at(health, "failed");
	const char *last_smoke = NULL;

	/* A check that ran no kernel stays the run's method, so that a full check of another GPU does not hide it. */
	JSON_EACH(check, checks) {
		if (!json_bool(check, "ok"))
			cJSON_AddItemToArray(failed, json_copy(check));
		else if (str_equal(json_str(check, "check"), "smoke") &&
			 !strstr(str_or(last_smoke, ""), SMOKE_WITHOUT_KERNEL))
			last_smoke = json_str(check, "detail");
	}
	json_set_int(health, "checks", cJSON_GetArraySize(checks));
	json_set(health, "last_ok", checks->child ? cJSON_CreateBool(json_bool(checks->child->prev, "ok")) : NULL);
	json_set_str(health, "method", last_smoke);
	return health;
}

/* Each forecast beside what the rest of the run really took. */
static cJSON *judge_forecasts(struct store *store, struct scope run, double active, bool completed)
{
	cJSON *forecasts = store_run_events(store, run, "eta");

	JSON_EACH(forecast, forecasts) {
		const cJSON *left = json_get(forecast, "active_seconds");
		double actual = active - json_num(forecast, "elapsed", 0);

		json_set_seconds(forecast, "actual_seconds", completed ? actual : NAN);
		json_set(forecast, "held",
			 completed ? cJSON_CreateBool(actual >= json_num(left, "fast", 0) &&
						      actual <= json_num(left, "conservative", 0))
				   : NULL);
	}
	return forecasts;
}

static cJSON *judge_repeats(struct store *store, struct scope run)
{
	cJSON *nodes = store_repeat_counts(store, run);

	JSON_EACH(node, nodes) {
		json_set_bool(node, "disabled", str_equal(json_str(node, "exclusion"), "disabled"));
		json_set_bool(node, "earned_return",
			      json_bool(node, "disabled") && !json_int(node, "failures", 0) &&
				      json_int(node, "passes", 0) >= PASSES_TO_RETURN);
		json_remove(node, "exclusion");
	}
	return nodes;
}

static cJSON *describe_solitary(struct store *store, struct scope run, const cJSON *row, const char *arch)
{
	SCOPED(run_spec) struct run_spec spec = run_spec_of(json_get(row, "options"));
	SCOPED(strv) struct strv nodeids = { 0 };

	if (most_jobs_of(&spec) > 1)
		store_nodes_needing_own_gpu(store, arch, run.campaign, &nodeids);
	return json_from_strv(&nodeids);
}

static void add_history(cJSON *entry, struct store *store, struct scope run, const cJSON *row)
{
	SCOPED(json) cJSON *activity = store_activity(store, run);
	SCOPED(run_record) struct run_record record = run_record_of(row);
	double active = json_num(activity, "seconds", 0);

	json_set_time(entry, "created", json_num(row, "created", 0));
	json_set_time(entry, "finished", json_num(row, "finished", 0));
	json_set_seconds(entry, "active_seconds", active);
	json_set_seconds(entry, "wall_seconds", json_num(row, "finished", NAN) - json_num(row, "created", 0));
	json_set_int(entry, "pauses", json_int(activity, "pauses", 0));
	json_set_int(entry, "resumes", json_int(activity, "resumes", 0));
	json_set(entry, "slot_seconds", run_record_slot_seconds(&record));
	json_set(entry, "bisection", run_kind_of(row) == KIND_BISECT ? json_copy(record.answer) : NULL);
	JSON_EACH(set, json_set(entry, "sets", record.sets ? json_copy(record.sets) : cJSON_CreateArray())) {
		SCOPED(str) char *command = spec_set_line(run.campaign, json_get(set, "options"));

		json_set_str(set, "command", command);
	}
	json_set(entry, "stretches", store_intervals(store, run));
	json_set(entry, "states", store_run_events(store, run, "state"));
	json_set(entry, "trips", store_run_events(store, run, "trip"));
	json_set(entry, "distrusted", store_run_events(store, run, "distrust"));
	json_set(entry, "needs_to_be_alone", describe_solitary(store, run, row, record.placement.arch));
	json_set(entry, "in_company", json_copy(record.on_shared_gpu));
	json_set_num(entry, "room_for_jobs", headroom_jobs(record.headroom) > 1 ? headroom_jobs(record.headroom) : NAN);
	json_set(entry, "environment_changes", store_run_events(store, run, "environment"));
	json_set(entry, "health", describe_health(store, run));
	json_set(entry, "hosts", store_slots(store, run));
	json_set(entry, "forecasts",
		 judge_forecasts(store, run, active, str_equal(json_str(row, "state"), "completed")));
}

static void add_run(cJSON *entry, struct store *store, struct scope run, const cJSON *first)
{
	SCOPED(json) cJSON *row = store_run(store, run);
	SCOPED(json) cJSON *fingerprint = store_document(store, run, "fingerprint");
	SCOPED(str) char *command = spec_command_line(row, json_get(first, "options"));
	SCOPED(run_spec) struct run_spec spec = run_spec_of(json_get(row, "options"));
	struct tally tally = store_tally(store, run);

	json_set_int(entry, "run", run.run);
	json_copy_members(entry, row, "kind|state|detail|manifest_sha256");
	json_set_str(entry, "invalid", json_str(row, "invalid_reason"));
	json_set_bool(entry, "counts_in_latest_view",
		      !json_str(row, "invalid_reason") && run_kind_counts(run_kind_of(row)));
	json_set_bool(entry, "wrapped", str_ends(json_str(row, "setting"), "wrapped"));
	json_set(entry, "selection", describe_selection(spec.json));
	json_set_str(entry, "fingerprint_sha256", json_str(fingerprint, "sha256"));
	json_set_int(entry, "total", tally.total);
	json_set_int(entry, "pending", tally.nodes[OUTCOME_PENDING]);
	json_set(entry, "counts", tally_to_json(&tally));
	json_set_int(entry, "resolved", run.run > 1 ? store_resolved_by(store, run) : 0);
	json_set(entry, "differences",
		 run.run > 1 ? compare_settings(store, (struct scope){ run.campaign, 1 }, run) : cJSON_CreateArray());
	json_set_str(entry, "command", command);
	json_set(entry, "repeats", spec.repeat > 1 ? judge_repeats(store, run) : NULL);
	add_history(entry, store, run, row);
}

cJSON *report_runs(const struct report_source *source)
{
	SCOPED(json) cJSON *first_row = store_run(source->store, (struct scope){ source->scope.campaign, 1 });
	cJSON *runs = cJSON_CreateArray();
	int first, last;

	scope_runs(source->store, source->scope, &first, &last);
	for (int number = first; number <= last; number++) {
		struct scope run = { .campaign = source->scope.campaign, .run = number };
		cJSON *entry = json_push_object(runs);

		add_run(entry, source->store, run, first_row);
		json_set(entry, "changes", rerun_changes(source->store, run, source->signer));
	}
	return runs;
}
