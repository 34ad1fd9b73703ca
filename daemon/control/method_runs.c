/* The methods that start a run or steer one. */
#include "common/clock.h"
#include "common/job_marks.h"
#include "common/zone.h"
#include "daemon/collect/collect.h"
#include "daemon/control/methods.h"
#include "daemon/device/gpus.h"
#include "daemon/device/loans.h"
#include "daemon/engine/run_commands.h"
#include "daemon/loop/remote.h"
#include "daemon/service/run_status.h"

static void report_wait(void *request, const char *detail)
{
	SCOPED(json) cJSON *params = cJSON_CreateObject();

	json_set_str(params, "detail", detail);
	SCOPED(str) char *text = json_text(params);

	request_notify(request, "waiting", text);
}

static int start(struct request *request, enum run_kind kind, request_step *next, struct err *e)
{
	SCOPED(strv) struct strv env = { 0 };
	struct start_order order = { .kind = kind,
				     .scope = request->scope,
				     .params = request->params,
				     .env = &env,
				     .report_wait = report_wait };

	if (request_find_baseline(request, e) < 0)
		return -1;
	order.baseline = request->other;
	request_environment(request, &env);
	/* A test that the CI system signalled before its job's client would seem to have crashed. */
	job_marks_remove(&env, !option_text(request->params, OPT_tied_to));
	return start_run(&order, request_caller(request, next), e);
}

static int handle_submit(struct request *request, struct err *e)
{
	return start(request, KIND_PRIMARY, NULL, e);
}

static int handle_audit(struct request *request, struct err *e)
{
	if (!option_value(request->params, OPT_list) == !option_value(request->params, OPT_skipped))
		return err_input(e, "audit needs either a LIST or --skipped REGEX: see 'campaign audit --help'");
	return start(request, KIND_PRIMARY, NULL, e);
}

static int handle_rerun(struct request *request, struct err *e)
{
	return start(request,
		     cJSON_IsTrue(option_value(request->params, OPT_diagnostic)) ? KIND_DIAGNOSTIC : KIND_RERUN, NULL,
		     e);
}

static int handle_diagnose(struct request *request, struct err *e)
{
	return start(request, KIND_DIAGNOSIS, NULL, e);
}

static int handle_culprit(struct request *request, struct err *e)
{
	return start(request, KIND_CULPRIT, NULL, e);
}

static int reply_once_bisected(struct request *request, struct err *e)
{
	request->scope.run = (int)json_int(request->answer, "run", 0);
	if (!has_come_to_rest(request->scope))
		return 0;
	SCOPED(json) cJSON *row = store_run(loop.store, request->scope);
	SCOPED(run_record) struct run_record record = run_record_of(row);
	cJSON *answer = json_copy(record.answer);

	if (!answer) {
		answer = cJSON_CreateObject();
		json_set_str(answer, "nodeid", json_str(request->params, "node"));
		json_array_at(answer, "polluters");
		json_set_str(answer, "result", json_str(row, "state"));
		json_set_str(answer, "summary", str_or(json_str(row, "detail"), "the run was cancelled"));
	}
	json_set_int(answer, "run", request->scope.run);
	return request_reply(request, answer);
}

static int handle_bisect(struct request *request, struct err *e)
{
	if (!find_node(loop.store, request->scope.campaign, json_str(request->params, "node"), e))
		return -1;
	return start(request, KIND_BISECT, reply_once_bisected, e);
}

static bool is_chosen(const struct request *request, const struct run *run)
{
	return json_bool(request->params, "all") ? !run_view(run).parent : run_is_named(run, request->scope);
}

static int reply_with_status(struct request *request, struct err *e)
{
	if (!json_bool(request->params, "all"))
		return request_reply(request, status_of(request->scope));
	cJSON *reply = cJSON_CreateObject(), *campaigns = json_array_at(reply, "campaigns");

	RUN_EACH(run) {
		struct scope view = { run_scope(run).campaign, LATEST_VIEW };

		if (run == run_find(view))
			cJSON_AddItemToArray(campaigns, status_of(view));
	}
	GPU_EACH(entry, ~(device_set)0) {
		if (gpu_has_stuck_process(entry))
			json_push_num(json_array_at(reply, "stuck"), gpus[entry].stuck.pid);
		if (loans_held(entry))
			json_push_num(json_array_at(reply, "borrowed"), gpus[entry].index);
	}
	return request_reply(request, reply);
}

/* Waits until the paused or cancelled runs have no process left. */
static int reply_once_empty(struct request *request, struct err *e)
{
	RUN_EACH(run)
		if (is_chosen(request, run) && run_control(run).intent != INTENT_GO &&
		    (run_has_processes(run) || run_control(run).intent == INTENT_CANCEL))
			return 0;
	if (!engine_has_swept() || (loop.outage && remotes_alive()) || !collections_are_paused())
		return 0;
	return reply_with_status(request, e);
}

static int check_target(const struct request *request, struct err *e)
{
	if (!json_bool(request->params, "all"))
		return find_live_run(request->scope, e) ? 0 : -1;
	return json_get(request->params, "campaign") ? err_input(e, "give --all or a campaign, not both") : 0;
}

static int parse_until(const struct request *request, const struct run *run, double *until, struct err *e)
{
	const char *text = json_str(request->params, "until");

	*until = 0;
	if (text && zone_parse_instant(run_view(run).settings->schedule.zone, text, wall_now(), until, e) < 0)
		return -1;
	return text && *until <= wall_now() ? err_input(e, "--until: '%s' is in the past", text) : 0;
}

static int handle_pause(struct request *request, struct err *e)
{
	bool now = json_bool(request->params, "now");
	double until;

	if (check_target(request, e) < 0)
		return -1;
	RUN_EACH(run)
		if (is_chosen(request, run) && parse_until(request, run, &until, e) < 0)
			return -1;
	RUN_EACH(run)
		if (is_chosen(request, run) && parse_until(request, run, &until, e) == 0)
			run_steer(run, now ? CONTROL_PAUSE_NOW : CONTROL_PAUSE, until);
	if (json_bool(request->params, "all"))
		collections_pause();
	return request_wait(request, now || json_bool(request->params, "all") ? reply_once_empty : reply_with_status);
}

static int handle_resume(struct request *request, struct err *e)
{
	const cJSON *params = request->params;

	if (check_target(request, e) < 0)
		return -1;
	RUN_EACH(run)
		if (is_chosen(request, run) &&
		    run_steer(run, json_bool(params, "all") ? CONTROL_RESUME_ALL : CONTROL_RESUME, 0))
			run_override(run, json_bool(params, "accept_environment"), json_bool(params, "ignore_window"));
	return request_wait(request, reply_with_status);
}

static int handle_cancel(struct request *request, struct err *e)
{
	if (campaign_is_planned(request->scope.campaign))
		scheduled_cancel(request->scope.campaign);
	else if (!find_live_run(request->scope, e))
		return -1;
	RUN_EACH(run)
		if (is_chosen(request, run))
			run_steer(run, CONTROL_CANCEL, 0);
	return request_wait(request, reply_once_empty);
}

static int handle_set(struct request *request, struct err *e)
{
	const struct run *run = find_live_run(request->scope, e);
	int other_params = json_get(request->params, "cwd") ? 2 : 1;

	if (!run)
		return -1;
	if (cJSON_GetArraySize(request->params) <= other_params)
		return err_input(e, "set needs an option to change: see 'campaign set --help'");
	change_options(run, request->scope, request->params, request_caller(request, reply_with_status));
	return 0;
}

const struct method RUN_METHODS[] = {
	{ .name = "submit", .handle = handle_submit, .flags = WRITES },
	{ .name = "audit", .handle = handle_audit, .flags = WRITES },
	{ .name = "rerun", .handle = handle_rerun, .flags = WRITES },
	{ .name = "bisect", .handle = handle_bisect, .flags = WRITES },
	{ .name = "diagnose", .handle = handle_diagnose, .flags = WRITES },
	{ .name = "culprit", .handle = handle_culprit, .flags = WRITES },
	{ .name = "pause", .handle = handle_pause, .flags = WRITES | NEEDS_NO_VIEW },
	{ .name = "resume", .handle = handle_resume, .flags = WRITES | NEEDS_NO_VIEW },
	{ .name = "cancel", .handle = handle_cancel, .flags = WRITES | NEEDS_NO_VIEW },
	{ .name = "set", .handle = handle_set, .flags = WRITES | NEEDS_NO_VIEW },
	{ 0 },
};
