/* pause, resume, cancel and set. */
#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "common/zone.h"
#include "daemon/control/methods.h"
#include "daemon/control/nights.h"
#include "daemon/device/gpus.h"
#include "daemon/device/loans.h"
#include "daemon/engine/advance.h"
#include "daemon/engine/collect.h"
#include "daemon/engine/dispatch.h"
#include "daemon/engine/provenance.h"
#include "daemon/engine/status.h"
#include "daemon/experiment/experiment.h"
#include "daemon/intake/exclusions.h"
#include "daemon/intake/placement.h"
#include "daemon/loop/background.h"
#include "daemon/store/runs.h"
#include "proto/commands.h"

/* Refuses the request if there is none. */
static struct run *live_run(struct request *request)
{
	struct scope scope = request->scope;
	struct run *run = run_find(
		(struct scope){ scope.campaign, scope.run ? scope.run : store_main_run(loop.store, scope.campaign) });

	if (run)
		return run;
	SCOPED(json) cJSON *status = status_of(request->scope);

	if (night_is_planned(scope.campaign))
		request_refuse(request,
			       "campaign %ld has not begun yet: cancel it, or submit it again with other options",
			       scope.campaign);
	else
		request_refuse(
			request, "campaign %ld is %s, so there is nothing to change; 'campaign rerun %ld' adds a run",
			request->scope.campaign, str_or(json_str(status, "state"), "gone"), request->scope.campaign);
	return NULL;
}

static bool is_chosen(const struct request *request, const struct run *run)
{
	return json_bool(request->params, "all") ? !run->parent : run_is_named(run, request->scope);
}

static bool reply_with_status(struct request *request)
{
	if (!json_bool(request->params, "all")) {
		request_reply(request, status_of(request->scope));
		return true;
	}
	cJSON *reply = cJSON_CreateObject(), *campaigns = json_array_at(reply, "campaigns");

	LIST_EACH(run, live_runs)
		if (run == run_find((struct scope){ run->scope.campaign, LATEST_VIEW }))
			cJSON_AddItemToArray(campaigns, status_of((struct scope){ run->scope.campaign, LATEST_VIEW }));
	GPU_EACH(entry, ~(device_set)0)
		if (gpu_is_held(entry))
			json_push_num(json_array_at(reply, "stuck"), gpus[entry].stuck.pid);
	GPU_EACH(entry, ~(device_set)0)
		if (loans_holding(entry))
			json_push_num(json_array_at(reply, "borrowed"), gpus[entry].index);
	request_reply(request, reply);
	return true;
}

static bool reply_once_empty(struct request *request)
{
	LIST_EACH(run, live_runs)
		if (is_chosen(request, run) && run->record.control.intent != INTENT_GO &&
		    (run_has_processes(run) || run->record.control.intent == INTENT_CANCEL))
			return false;
	return engine_has_swept() && !(loop.outage && remotes_alive()) && collections_are_paused() &&
	       reply_with_status(request);
}

static bool check_target(struct request *request)
{
	if (json_bool(request->params, "all") && json_get(request->params, "campaign")) {
		request_refuse(request, "give --all or a campaign, not both");
		return false;
	}
	return json_bool(request->params, "all") || live_run(request);
}

static int parse_until(const struct request *request, const struct run *run, double *until, struct err *e)
{
	const char *text = json_str(request->params, "until");

	*until = 0;
	if (text && zone_parse_instant(run->settings.schedule.zone, text, wall_now(), until, e) < 0)
		return -1;
	return text && *until <= wall_now() ? err_input(e, "--until: '%s' is in the past", text) : 0;
}

void handle_pause(struct request *request)
{
	bool now = json_bool(request->params, "now");
	double until;
	struct err e;

	if (!check_target(request))
		return;
	LIST_EACH(run, live_runs) {
		if (is_chosen(request, run) && parse_until(request, run, &until, &e) < 0) {
			request_fail(request, &e);
			return;
		}
	}
	LIST_EACH(run, live_runs)
		if (is_chosen(request, run) && parse_until(request, run, &until, &e) == 0)
			run_steer(run, now ? CONTROL_PAUSE_NOW : CONTROL_PAUSE, until);
	if (json_bool(request->params, "all"))
		collections_pause();
	request_wait(request, now || json_bool(request->params, "all") ? reply_once_empty : reply_with_status);
}

static void resume_run(struct run *run, const cJSON *params)
{
	if (!run_steer(run, json_bool(params, "all") ? CONTROL_RESUME_ALL : CONTROL_RESUME, 0))
		return;
	run->record.accept_environment |= json_bool(params, "accept_environment");
	if (json_bool(params, "ignore_window") && !schedule_is_always_open(&run->settings.schedule))
		run->record.ignore_window_until = window_next(&run->settings.schedule, wall_now()).opens;
	FAMILY_EACH(member, run)
	{
		if (json_bool(params, "accept_environment"))
			provenance_doubt(member);
		if (json_bool(params, "ignore_window"))
			member->window.valid_until = 0;
	}
}

void handle_resume(struct request *request)
{
	if (!check_target(request))
		return;
	LIST_EACH(run, live_runs)
		if (is_chosen(request, run))
			resume_run(run, request->params);
	request_wait(request, reply_with_status);
}

void handle_cancel(struct request *request)
{
	if (night_is_planned(request->scope.campaign))
		night_cancel(request->scope.campaign);
	else if (!live_run(request))
		return;
	LIST_EACH(run, live_runs)
		if (is_chosen(request, run))
			run_steer(run, CONTROL_CANCEL, 0);
	request_wait(request, reply_once_empty);
}

struct change {
	struct request *request;
	char *dir;
	cJSON *rules, *gpus;
	bool failed;
	struct err error;
};

static bool changes_devices(const cJSON *params)
{
	JSON_EACH(param, params)
		if (is_choice("num_gpus|gpu_ids|cpu|jobs|gpus_per_job", param->string))
			return true;
	return false;
}

static cJSON *changed_options(const struct run *run, const cJSON *params)
{
	cJSON *options = json_copy(run->options);

	placement_override(options, params);
	if (run->record.placement.kind == DEVICE_CLUSTER)
		json_set(options, "slurm", json_copy(json_get(run->options, "slurm")));
	if ((run->parent || run->kind == KIND_BISECT) && json_get(params, "gpu_ids"))
		json_set_int(options, "num_gpus", run->settings.gpus_per_job);
	JSON_EACH(param, params) {
		if (is_choice("exclude|exclude_file|ignore_client", param->string)) {
			JSON_EACH(entry, param)
				cJSON_AddItemToArray(json_array_at(options, param->string), json_copy(entry));
		} else if (!is_choice("campaign|cwd", param->string)) {
			json_set(options, param->string, json_copy(param));
		}
	}
	return options;
}

static void add_exclusions(struct run *run, const cJSON *rules)
{
	if (run->work) {
		run_say(run, "%ld more nodes are excluded", dispatch_exclude(run, rules));
		return;
	}
	if (!run->record.late_exclusions)
		run->record.late_exclusions = cJSON_CreateArray();
	JSON_EACH(rule, rules)
		cJSON_AddItemToArray(run_edit(run)->late_exclusions, json_copy(rule));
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
	SCOPED(json) cJSON *before = json_copy(run->options);

	if (experiment_check_change(run, params, e) < 0 || reconfigure(run, change, e) < 0)
		return -1;
	record_set(run, before, params);
	LIST_EACH(trial, live_runs)
		if (trial->parent == run)
			*ARRAY_PUSH(trials, trial_count) = trial;
	for (size_t i = 0; i < trial_count; i++)
		reconfigure(trials[i], change, e); /* what suits the run suits its trials */
	JSON_EACH(param, params)
		if (!is_choice("campaign|cwd", param->string))
			buf_printf(&names, " %s", param->string);
	run_say(run, "set:%s", buf_str(&names));
	if (json_get(params, "window"))
		run_edit(run)->ignore_window_until = 0;
	if (json_get(params, "timeout") || json_get(params, "timeout_for"))
		dispatch_recall_leases(run);
	if (json_first(change->rules))
		add_exclusions(run, change->rules);
	return 0;
}

static void finish_change(void *context)
{
	SCOPED(mem) struct change *change = context;
	struct run *run = change->failed ? NULL : live_run(change->request);

	if (change->failed || (run && apply(run, change, &change->error) < 0)) {
		request_fail(change->request, &change->error);
	} else if (run) {
		request_wait(change->request, reply_with_status);
	}
	cJSON_Delete(change->rules);
	cJSON_Delete(change->gpus);
	free(change->dir);
}

static void read_exclusions(void *context)
{
	struct change *change = context;

	change->failed = exclusions_read(change->request->params, change->dir, change->rules, &change->error) < 0;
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

	*change =
		(struct change){ .request = request, .dir = xstrdup(run->settings.dir), .rules = cJSON_CreateArray() };
	if (changes_devices(request->params))
		gpus_scan(on_scanned, change);
	else
		on_scanned(change, NULL);
}
