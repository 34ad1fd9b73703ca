/* pause, resume and cancel. */
#include "daemon/control/method_steer.h"

#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "common/zone.h"
#include "daemon/control/methods.h"
#include "daemon/control/scheduled_run.h"
#include "daemon/device/gpus.h"
#include "daemon/device/loans.h"
#include "daemon/engine/advance.h"
#include "daemon/engine/collect.h"
#include "daemon/engine/env_check.h"
#include "daemon/engine/run_status.h"
#include "daemon/store/runs.h"

struct run *live_run(struct request *request)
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

bool reply_with_status(struct request *request)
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
		if (gpu_has_stuck_process(entry))
			json_push_num(json_array_at(reply, "stuck"), gpus[entry].stuck.pid);
	GPU_EACH(entry, ~(device_set)0)
		if (loans_held(entry))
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
	FAMILY_EACH(member, run) {
		if (json_bool(params, "accept_environment"))
			env_check_doubt(member);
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
