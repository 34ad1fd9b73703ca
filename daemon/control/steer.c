/* pause, resume, cancel and set. */
#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "common/zone.h"
#include "daemon/control/methods.h"
#include "daemon/engine/background.h"
#include "daemon/engine/gpus.h"
#include "daemon/engine/slot.h"
#include "daemon/engine/work.h"
#include "daemon/intake/exclusions.h"
#include "daemon/intake/placement.h"
#include "daemon/store/runs.h"
#include "proto/commands.h"

/* Refuses the request if there is none. */
static struct run *live_run(struct request *request)
{
	struct run *run = engine_find_run(request->scope.campaign);

	if (run && (!request->scope.run || request->scope.run == run->scope.run))
		return run;
	SCOPED(json) cJSON *status = status_of(request->scope);

	request_refuse(request, "campaign %ld is %s, so there is nothing to change; 'campaign rerun %ld' adds a run",
		       request->scope.campaign, str_or(json_str(status, "state"), "gone"), request->scope.campaign);
	return NULL;
}

static bool is_chosen(const struct request *request, const struct run *run)
{
	return json_bool(request->params, "all") || run->scope.campaign == request->scope.campaign;
}

static bool reply_with_status(struct request *request)
{
	if (!json_bool(request->params, "all")) {
		request_reply(request, status_of(request->scope));
		return true;
	}
	cJSON *reply = cJSON_CreateObject(), *campaigns = json_array_at(reply, "campaigns");

	LIST_EACH(run, engine.runs)
		cJSON_AddItemToArray(campaigns, status_of((struct scope){ run->scope.campaign, LATEST_VIEW }));
	GPU_EACH(entry, ~(device_set)0)
		if (gpu_is_held(entry))
			json_push_num(json_array_at(reply, "stuck"), gpus[entry].stuck.pid);
	request_reply(request, reply);
	return true;
}

static bool reply_once_empty(struct request *request)
{
	LIST_EACH(run, engine.runs)
		if (is_chosen(request, run) && run->wish != WISH_GO &&
		    (run->holdings || run->freezing || run->wish == WISH_CANCEL))
			return false;
	return engine.swept && reply_with_status(request);
}

static bool check_target(struct request *request)
{
	if (json_bool(request->params, "all") && json_get(request->params, "campaign")) {
		request_refuse(request, "give --all or a campaign, not both");
		return false;
	}
	return json_bool(request->params, "all") || live_run(request);
}

static void pause_run(struct run *run, bool now, double until)
{
	if (run->wish == WISH_CANCEL)
		return;
	/* A halt keeps its reason: a later `resume --all` must not clear it. */
	if (run->wish == WISH_HALT && until == 0) {
		run_remember(run, "urgent", now ? cJSON_CreateTrue() : NULL);
		return;
	}
	run_wish(run, WISH_PAUSE, now);
	run_remember(run, "pause_until", until > 0 ? cJSON_CreateNumber(until) : NULL);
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
	LIST_EACH(run, engine.runs) {
		if (is_chosen(request, run) && parse_until(request, run, &until, &e) < 0) {
			request_fail(request, &e);
			return;
		}
	}
	LIST_EACH(run, engine.runs)
		if (is_chosen(request, run) && parse_until(request, run, &until, &e) == 0)
			pause_run(run, now, until);
	engine_commit_soon();
	request_wait(request, now || json_bool(request->params, "all") ? reply_once_empty : reply_with_status);
}

static void resume_run(struct run *run, const cJSON *params)
{
	if (run->wish == WISH_CANCEL || (run->wish == WISH_HALT && (json_bool(params, "all") || run->cannot_start)))
		return;
	if (run->wish == WISH_HALT) {
		for (size_t entry = 0; entry < MAX_GPUS; entry++)
			run->failed_checks[entry] = 0;
		run->fruitless_losses = 0;
		run->next_worker_at = 0;
		run_remember(run, "trips", NULL);
		run_remember(run, "avoided_hosts", NULL);
	}
	run_wish(run, WISH_GO, false);
	if (json_bool(params, "accept_environment")) {
		run_remember(run, "accept_environment", cJSON_CreateTrue());
		run->probe_due = true;
	}
	if (json_bool(params, "ignore_window"))
		window_ignore(run);
}

void handle_resume(struct request *request)
{
	if (!check_target(request))
		return;
	LIST_EACH(run, engine.runs)
		if (is_chosen(request, run))
			resume_run(run, request->params);
	engine_commit_soon();
	request_wait(request, reply_with_status);
}

void handle_cancel(struct request *request)
{
	struct run *run = live_run(request);

	if (!run)
		return;
	run_wish(run, WISH_CANCEL, true);
	engine_commit_soon();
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
	if (run->kind == ON_CLUSTER)
		json_set(options, "slurm", json_copy(json_get(run->options, "slurm")));
	JSON_EACH(param, params) {
		if (is_choice("exclude|exclude_file", param->string)) {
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
		run_say(run, "%ld more nodes are excluded", work_exclude(run, rules));
		return;
	}
	JSON_EACH(rule, rules)
		cJSON_AddItemToArray(json_array_at(run->memory, "late_exclusions"), json_copy(rule));
}

static int apply(struct run *run, const struct change *change, struct err *e)
{
	const cJSON *params = change->request->params,
		    *torch = json_get(json_get(run->project, "fingerprint"), "torch");
	SCOPED(json) cJSON *options = changed_options(run, params);
	SCOPED(settings) struct settings settings = { 0 };
	SCOPED(buf) struct buf names = { 0 };

	if (settings_parse(&settings, options, e) < 0)
		return -1;
	SCOPED(json) cJSON *placement = changes_devices(params)
						? placement_resolve(options, &run->env, change->gpus, torch, e)
						: json_copy(run_placement(run));

	if (!placement)
		return -1;
	if (run->frozen && !str_equal(json_str(placement, "kind"), json_str(run_placement(run), "kind")))
		return err_input(
			e,
			"the run's nodes were collected for the %s, and cannot move: cancel it, and use rerun or submit",
			json_str(run_placement(run), "kind"));
	run_reconfigure(run, options, placement);
	JSON_EACH(param, params)
		if (!is_choice("campaign|cwd", param->string))
			buf_printf(&names, " %s", param->string);
	run_say(run, "set:%s", buf_str(&names));
	if (json_get(params, "window"))
		run_remember(run, "ignore_window_until", NULL);
	if (json_get(params, "timeout") || json_get(params, "timeout_for"))
		holdings_recall_leases(run);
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
		engine_commit_soon();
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
