/* set: changes the options of a live run. */
#include "common/clock.h"
#include "common/text.h"
#include "daemon/control/method_steer.h"
#include "daemon/control/methods.h"
#include "daemon/device/gpus.h"
#include "daemon/engine/dispatch.h"
#include "daemon/experiment/experiment.h"
#include "daemon/intake/choice.h"
#include "daemon/intake/exclusions.h"
#include "daemon/intake/placement.h"
#include "daemon/intake/undo.h"
#include "daemon/loop/background.h"
#include "proto/commands.h"
#include "proto/conditions.h"

struct change {
	struct request *request;
	cJSON *before, *options; /* the run's, as the request found them and as it leaves them */
	struct strv env;
	cJSON *rules; /* the exclusions that it adds; or if it takes some back, all that still hold */
	cJSON *gpus;
	bool failed;
	struct err error;
};

/* Whether it sets or takes back one of these options. */
static bool changes(const cJSON *params, const char *keys)
{
	JSON_EACH(param, params)
		if (is_choice(keys, str_or(undone_key(param), param->string)))
			return true;
	return false;
}

static bool changes_devices(const cJSON *params)
{
	return changes(params, "num_gpus|gpu_ids|cpu|jobs|gpus_per_job");
}

static bool takes_exclusions_back(const cJSON *params, const cJSON *before)
{
	JSON_EACH(param, params)
		if (is_choice("exclude|exclude_file", str_or(undone_key(param), "")) && !cJSON_IsFalse(param) &&
		    json_get(before, undone_key(param)))
			return true;
	return false;
}

static cJSON *changed_options(const struct run *run, const cJSON *params)
{
	cJSON *options = json_copy(run->options);

	undo_options(options, params);
	placement_override(options, params);
	if (run->record.placement.kind == DEVICE_CLUSTER)
		json_set(options, "slurm", json_copy(json_get(run->options, "slurm")));
	if ((run->parent || run->kind == KIND_BISECT) && changes(params, "gpu_ids"))
		json_set_int(options, "num_gpus", run->settings.gpus_per_job);
	JSON_EACH(param, params) {
		if (is_choice("exclude|exclude_file|ignore_client", param->string)) {
			JSON_EACH(entry, param)
				cJSON_AddItemToArray(json_array_at(options, param->string), json_copy(entry));
		} else if (!is_choice("campaign|cwd", param->string) && !undone_key(param)) {
			json_set(options, param->string, json_copy(param));
		}
	}
	return options;
}

static void add_exclusions(struct run *run, const cJSON *rules)
{
	if (run->work)
		run_say(run, "%ld more nodes are excluded", dispatch_exclude(run, rules));
	if (run->work && !run->record.readmits)
		return;
	if (!run->record.late_exclusions)
		run->record.late_exclusions = cJSON_CreateArray();
	JSON_EACH(rule, rules)
		cJSON_AddItemToArray(run_edit(run)->late_exclusions, json_copy(rule));
}

static void replace_exclusions(struct run *run, const cJSON *rules)
{
	struct run_record *record = run_edit(run);

	cJSON_Delete(record->late_exclusions);
	record->late_exclusions = json_copy(rules);
	record->readmits = true;
}

static int check_change(const struct run *run, const struct change *change, struct err *e)
{
	const cJSON *params = change->request->params;
	SCOPED(json) cJSON *touched = cJSON_CreateObject();

	JSON_EACH(param, params)
		json_set_bool(touched, str_or(undone_key(param), param->string), true);
	if (experiment_check_change(run, touched, e) < 0 || undo_check(change->before, params, e) < 0 ||
	    conditions_check("set", params, change->options, e) < 0)
		return -1;
	if (takes_exclusions_back(params, change->before) && run_end_of(run) == RUN_END_COMPLETED)
		return err_input(e,
				 "the run has just run its last test: 'campaign rerun %ld NODE' runs an excluded one",
				 run->scope.campaign);
	return 0;
}

static int reconfigure(struct run *run, const struct change *change, struct err *e)
{
	const cJSON *params = change->request->params,
		    *torch = json_get(json_get(run->project, "fingerprint"), "torch");
	SCOPED(json) cJSON *options = changed_options(run, params);
	SCOPED(settings) struct settings settings = { 0 };
	SCOPED(placement) struct placement placement = { 0 };
	enum device_kind kind = run->record.placement.kind;

	if (settings_parse(&settings, (struct project){ .options = options, .facts = run->project }, e) < 0 ||
	    (changes_devices(params) && placement_resolve(&placement, options, &run->env, change->gpus, torch, e) < 0))
		return -1;
	if (run->phase >= RUN_FREEZING && placement.kind && placement.kind != kind)
		return err_input(
			e,
			"the run's nodes were collected for the %s, and cannot move: cancel it, and use rerun or submit",
			DEVICE_KIND_NAMES[kind]);
	run_reconfigure(run, options, placement.kind ? &placement : NULL);
	return 0;
}

static void record_set(struct run *run, const cJSON *before, const cJSON *params)
{
	struct run_record *record = run_edit(run);

	if (!record->sets) {
		record->submitted = json_copy(before);
		record->sets = cJSON_CreateArray();
	}
	cJSON *set = json_push_object(record->sets), *options = json_set(set, "options", json_copy(params));

	json_set_time(set, "time", wall_now());
	json_remove(options, "campaign");
	json_remove(options, "cwd");
}

static int apply(struct run *run, const struct change *change, struct err *e)
{
	const cJSON *params = change->request->params;
	SCOPED(buf) struct buf names = { 0 };
	SCOPED(mem) struct run **trials = NULL; /* a new priority reorders the list */
	size_t trial_count = 0;

	if (check_change(run, change, e) < 0 || reconfigure(run, change, e) < 0)
		return -1;
	record_set(run, change->before, params);
	LIST_EACH(trial, live_runs)
		if (trial->parent == run)
			*ARRAY_PUSH(trials, trial_count) = trial;
	for (size_t i = 0; i < trial_count; i++)
		reconfigure(trials[i], change, e); /* what suits the run suits its trials */
	JSON_EACH(param, params)
		if (!is_choice("campaign|cwd", param->string))
			buf_printf(&names, " %s", param->string);
	run_say(run, "set:%s", buf_str(&names));
	if (changes(params, "window"))
		run_edit(run)->ignore_window_until = 0;
	if (changes(params, "timeout|timeout_for"))
		dispatch_recall_leases(run);
	/* A worker is told only at its start whether the project's own limit for a test may replace ours. */
	if (json_get(change->before, "timeout") && !json_get(run->options, "timeout"))
		run->pool.revision++;
	if (takes_exclusions_back(params, change->before))
		replace_exclusions(run, change->rules);
	else if (json_first(change->rules))
		add_exclusions(run, change->rules);
	return 0;
}

static void finish_change(void *context)
{
	SCOPED(mem) struct change *change = context;
	struct run *run = change->failed ? NULL : live_run(change->request);

	if (run && !cJSON_Compare(run->options, change->before, true)) {
		handle_set(change->request); /* Another set came first, so what was read may not be all. */
	} else if (change->failed || (run && apply(run, change, &change->error) < 0)) {
		request_fail(change->request, &change->error);
	} else if (run) {
		request_wait(change->request, reply_with_status);
	}
	cJSON_Delete(change->rules);
	cJSON_Delete(change->gpus);
	cJSON_Delete(change->before);
	cJSON_Delete(change->options);
	strv_drop(&change->env);
}

static void read_exclusions(void *context)
{
	struct change *change = context;
	const char *dir = json_str(change->options, "dir");
	SCOPED(json) cJSON *choice = cJSON_CreateObject();

	if (!takes_exclusions_back(change->request->params, change->before)) {
		change->failed = exclusions_read(change->request->params, dir, change->rules, &change->error) < 0;
	} else if (choice_exclude(choice, change->options, dir, &change->env, &change->error) < 0) {
		change->failed = err_input(&change->error,
					   "the exclusions that stay must be read again: %s; mend that, or take that "
					   "list back too with --no-exclude-file",
					   change->error.msg);
	} else {
		cJSON_Delete(change->rules);
		change->rules = cJSON_DetachItemFromObjectCaseSensitive(choice, "exclusions");
	}
}

static void on_scanned(void *context, const cJSON *present)
{
	struct change *change = context;

	change->gpus = json_copy(present);
	offload(read_exclusions, finish_change, change);
}

void handle_set(struct request *request)
{
	const struct run *run = live_run(request);

	if (!run)
		return;
	if (cJSON_GetArraySize(request->params) <= 1 + (json_get(request->params, "cwd") != NULL)) {
		request_refuse(request, "set needs an option to change: see 'campaign set --help'");
		return;
	}
	struct change *change = xcalloc(1, sizeof *change);

	*change = (struct change){ .request = request,
				   .before = json_copy(run->options),
				   .options = changed_options(run, request->params),
				   .rules = cJSON_CreateArray() };
	strv_extend(&change->env, run->env.items);
	if (changes_devices(request->params))
		gpus_scan(on_scanned, change);
	else
		on_scanned(change, NULL);
}
