/* The methods about this host and its daemon, which concern no campaign. */
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/zone.h"
#include "daemon/control/idle_stop.h"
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

static int handle_gpus(struct request *request, struct err *e)
{
	if (!request->gpus && !gpu_count)
		return err_system(e, "the GPU driver does not answer: see %s/" HOME_LOG, loop.home);
	cJSON *list = cJSON_CreateArray();

	peers_lift_fences(); /* An idle daemon has had no cycle in which to notice that a peer lifted one. */
	for (int index = 0; index <= (int)gpu_count; index++) /* The last round lists those that have vanished. */
		GPU_EACH(entry, ~(device_set)0)
			if (gpus[entry].position == (index < (int)gpu_count ? index : -1))
				cJSON_AddItemToArray(list, holders_gpu_to_json(entry));
	return request_reply(request, list);
}

static int handle_schedule(struct request *request, struct err *e)
{
	SCOPED(strv) struct strv env = { 0 };

	request_environment(request, &env);
	SCOPED(str) char *own_zone = zone_of_user(env_get(&env, "TZ"));

	if (!option_value(request->params, OPT_timezone))
		json_set_str(request->params, KEY_OF(OPT_timezone), own_zone);
	params_add_defaults(command_find("schedule"), request->params);
	SCOPED(run_spec) struct run_spec spec = run_spec_of(request->params);
	SCOPED(schedule) struct schedule schedule = { 0 };
	const char *from = json_str(request->params, "from");
	double time = wall_now();

	if (schedule_from_options(&schedule, &spec, e) < 0 ||
	    (from && zone_parse_instant(schedule.zone, from, time, &time, e) < 0))
		return -1;
	if (!schedule.count)
		return err_input(e, "schedule needs a --window, such as 'Mon-Fri 18:00-08:00'");
	cJSON *openings = cJSON_CreateArray();

	for (long left = json_int(request->params, "count", 0); left > 0 && !isinf(time); left--) {
		struct opening opening = schedule_opening(&schedule, time);
		cJSON *entry = json_push_object(openings);

		json_set_time(entry, "open", isinf(opening.opens) ? time : opening.opens);
		json_set_time(entry, "close", opening.closes);
		json_set_num(entry, "seconds", opening.closes - opening.opens);
		json_set_str(entry, "timezone", schedule.zone);
		time = opening.closes;
	}
	return request_reply(request, openings);
}

static void on_examined(void *request, const struct task_result *result)
{
	cJSON *findings = json_parse(result->out);
	struct err e;

	err_format(&e, ERR_SYSTEM, "the checks could not run: %s", result->problem);
	request_finish(request, findings, findings ? NULL : &e);
}

/* The client runs the same role by itself, since the doctor is most needed when no daemon can start. */
static int handle_doctor(struct request *request, struct err *e)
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
				      .timeout = DOCTOR_TIMEOUT },
		 on_examined, request);
	return 0;
}

static int handle_daemon(struct request *request, struct err *e)
{
	cJSON *reply = cJSON_CreateObject();
	bool stop = str_equal(json_str(request->params, "action"), "stop");

	if (str_equal(json_str(request->params, "action"), "start"))
		idle_stop_enable(false);
	json_set_int(reply, "pid", getpid());
	json_set_str(reply, "socket", FORMATTED("%s/" HOME_SOCKET, loop.home));
	json_set_str(reply, "version", CAMPAIGN_VERSION);
	json_set_str(reply, "home", loop.home);
	json_set_bool(reply, "stopping", stop || loop.stopping);
	request_reply(request, reply);
	if (stop)
		engine_stop();
	return 0;
}

const struct method HOST_METHODS[] = {
	{ .name = "gpus", .handle = handle_gpus, .flags = NEEDS_SCAN },
	{ .name = "schedule", .handle = handle_schedule },
	{ .name = "doctor", .handle = handle_doctor },
	{ .name = "daemon", .handle = handle_daemon, .flags = NEEDS_NO_STORE },
	{ 0 },
};
