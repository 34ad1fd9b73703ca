/* gpus, schedule, doctor and daemon. */
#include <math.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/text.h"
#include "common/zone.h"
#include "daemon/control/methods.h"
#include "daemon/device/gpus.h"
#include "daemon/device/holders.h"
#include "daemon/device/peers.h"
#include "daemon/intake/settings.h"
#include "daemon/loop/background.h"
#include "proto/home.h"
#include "proto/params.h"
#include "proto/version.h"

static const double DOCTOR_TIMEOUT = 900;

static void list_gpus(void *request, const cJSON *present)
{
	cJSON *list = cJSON_CreateArray();
	struct err e;

	peers_lift_fences(); /* an idle daemon has had no cycle in which to hear of it */
	for (int index = 0; index <= (int)gpu_count; index++) /* and last those that have vanished */
		GPU_EACH(entry, ~(device_set)0)
			if (gpus[entry].position == (index < (int)gpu_count ? index : -1))
				cJSON_AddItemToArray(list, holders_gpu_to_json(entry));
	if (present || gpu_count) {
		request_reply(request, list);
		return;
	}
	cJSON_Delete(list);
	err_format(&e, ERR_SYSTEM, "the GPU driver does not answer: see %s/" HOME_LOG, loop.home);
	request_fail(request, &e);
}

void handle_gpus(struct request *request)
{
	gpus_scan(list_gpus, request);
}

static int preview(const struct request *request, cJSON *openings, struct err *e)
{
	SCOPED(run_spec) struct run_spec spec = run_spec_of(request->params);
	SCOPED(schedule) struct schedule schedule = { 0 };
	const char *from = json_str(request->params, "from");
	double time = wall_now();

	if (schedule_from_options(&schedule, &spec, e) < 0 ||
	    (from && zone_parse_instant(schedule.zone, from, time, &time, e) < 0))
		return -1;
	if (!schedule.count)
		return err_input(e, "schedule needs a --window, such as 'Mon-Fri 18:00-08:00'");
	for (long left = json_int(request->params, "count", 0); left > 0 && !isinf(time); left--) {
		struct opening opening = schedule_opening(&schedule, time);
		cJSON *entry = json_push_object(openings);

		json_set_time(entry, "open", isinf(opening.opens) ? time : opening.opens);
		json_set_time(entry, "close", opening.closes);
		json_set_num(entry, "seconds", opening.closes - opening.opens);
		json_set_str(entry, "timezone", schedule.zone);
		time = opening.closes;
	}
	return 0;
}

void handle_schedule(struct request *request)
{
	SCOPED(json) cJSON *openings = cJSON_CreateArray();
	SCOPED(strv) struct strv env = { 0 };
	struct err e;

	request_environment(request, &env);
	SCOPED(str) char *own_zone = zone_of_user(env_get(&env, "TZ"));

	if (!option_value(request->params, OPT_timezone))
		json_set_str(request->params, KEY_OF(OPT_timezone), own_zone);
	params_add_defaults(command_find("schedule"), request->params);
	if (preview(request, openings, &e) < 0)
		request_fail(request, &e);
	else
		request_reply(request, json_steal(&openings));
}

static void on_examined(void *request, const struct task_result *result)
{
	cJSON *findings = json_parse(result->out);
	struct err e;

	err_format(&e, ERR_SYSTEM, "the checks could not run: %s", result->problem);
	if (findings)
		request_reply(request, findings);
	else
		request_fail(request, &e);
}

/* The client runs the same role by itself, since the doctor is most needed when no daemon can start. */
void handle_doctor(struct request *request)
{
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv env = { 0 };

	request_environment(request, &env);
	json_remove(request->params, "environment"); /* Anyone can read a program's arguments. */
	SCOPED(str) char *options = json_text(request->params);

	if (json_bool(request->params, "self_test"))
		argv_for_role(&argv, "self-test", options);
	else
		argv_for_role(&argv, "doctor", json_str(request->params, "python"));
	env_set(&env, "CAMPAIGN_HOME", loop.home);
	run_task(&(struct task_spec){ .argv = &argv,
				      .env = &env,
				      .cwd = json_str(request->params, "cwd"),
				      .input = NULL,
				      .timeout = DOCTOR_TIMEOUT,
				      .secrets = NULL },
		 on_examined, request);
}

void handle_daemon(struct request *request)
{
	SCOPED(str) char *socket = xasprintf("%s/" HOME_SOCKET, loop.home);
	cJSON *reply = cJSON_CreateObject();
	bool stop = str_equal(json_str(request->params, "action"), "stop");

	json_set_int(reply, "pid", getpid());
	json_set_str(reply, "socket", socket);
	json_set_str(reply, "version", CAMPAIGN_VERSION);
	json_set_str(reply, "home", loop.home);
	json_set_bool(reply, "stopping", stop || loop.stopping);
	request_reply(request, reply);
	if (stop)
		engine_stop();
}
