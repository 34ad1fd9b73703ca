/* follow.c - the commands that start a run or stay with one: submit, rerun, import, diagnose, wait, watch, log. */
#include "client/follow.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "client/actions.h"
#include "client/baseline.h"
#include "client/comparison.h"
#include "client/daemon.h"
#include "client/render.h"
#include "client/status.h"
#include "proto/conditions.h"
#include "proto/judgement.h"
#include "proto/logline.h"

enum event_format { AS_JSON, AS_LOG, AS_BRIEF_LOG };

static void print_event(void *context, const char *text)
{
	enum event_format format = *(const enum event_format *)context;

	if (format == AS_JSON) {
		puts(text);
		return;
	}
	SCOPED(json) cJSON *event = json_parse(text);
	SCOPED(buf) struct buf line = { 0 };

	logline_add(&line, event, format == AS_BRIEF_LOG);
	print_text(buf_str(&line));
}

/*
 * Replaces the campaign in `params` by its number, and "from now" by the number of its last event, since after a
 * reconnect the default campaign, a series' name or "now" could mean something else. Returns the campaign's status.
 */
static cJSON *resolve_campaign(cJSON *params, bool from_now, struct err *e)
{
	SCOPED(json) cJSON *request = campaign_params(json_str(params, "campaign"));
	cJSON *status = daemon_follow("status", request, NULL, NULL, e);
	const char *run = strchr(str_or(json_str(params, "campaign"), ""), ':');
	SCOPED(str) char *id = xasprintf("%ld%s", json_int(status, "id", 0), str_or(run, ""));

	json_set_str(params, "campaign", id);
	if (from_now && !json_get(params, "from"))
		json_set_int(params, "from", json_int(status, "seq", 0));
	return status;
}

int exit_code_of(const cJSON *status)
{
	const cJSON *baseline = json_get(status, "baseline");

	if (json_get(status, "event"))
		return !str_equal(json_str(json_get(status, "event"), "type"), "state");
	if (!str_equal(json_str(status, "state"), "completed"))
		return EXIT_INCOMPLETE;
	if (baseline ? judgement_fails(baseline, str_or(json_str(baseline, "fail_on"), "new"))
		     : status_unresolved(status) || json_count(status, "session_failures"))
		return 1;
	/* The newest run has completed, but an earlier one that was cancelled may have left tests without a verdict. */
	return json_str(status, "unfinished") ? EXIT_INCOMPLETE : 0;
}

void print_ending(const cJSON *status, const char *campaign, bool json, bool in_full)
{
	SCOPED(buf) struct buf event = { 0 };

	print_reply(status, json, in_full ? put_status : put_summary);
	if (!json && json_get(status, "event"))
		logline_add(&event, json_get(status, "event"), false);
	print_text(buf_str(&event));
	if (!json && status_unresolved(status))
		printf("'campaign results %s --select unresolved' lists the failures.\n", campaign);
	if (!json && json_get(status, "baseline"))
		print_reply(json_get(status, "baseline"), false, put_baseline);
}

static int wait_and_print(cJSON *params, bool json, bool in_full, struct err *e)
{
	SCOPED(json) cJSON *status = daemon_follow("wait", params, NULL, NULL, e);

	if (!status)
		return -1;
	print_ending(status, json_str(params, "campaign"), json, in_full);
	return exit_code_of(status);
}

int action_wait(struct invocation *call, struct err *e)
{
	SCOPED(json) cJSON *status = resolve_campaign(call->params, json_get(call->params, "for"), e);
	SCOPED(json) cJSON *in_force = json_copy(call->params);

	/* --fail-on needs no --baseline if the campaign is a night of a series, which only its status shows. */
	json_set_bool(in_force, KEY_OF(OPT_series), json_get(status, "series"));
	if (!status || conditions_check("wait", call->params, in_force, e) < 0 || baseline_resolve(call->params, e) < 0)
		return -1;
	return wait_and_print(call->params, call->json, false, e);
}

/* Afterwards, `params` are those for the campaign's wait. */
int watch_campaign(cJSON *params, bool json, bool live, struct err *e)
{
	enum event_format format = json ? AS_JSON : AS_BRIEF_LOG;
	SCOPED(json) cJSON *status = live ? watch_live(json_str(params, "campaign"), e)
					  : daemon_follow("watch", params, print_event, &format, e);

	json_remove(params, "from");
	if (status || e->kind)
		return status ? 0 : -1;
	tell("detached; campaign %s goes on", json_str(params, "campaign"));
	return EXIT_INTERRUPTED;
}

int action_watch(struct invocation *call, struct err *e)
{
	bool live = !call->json && stdout_is_terminal() && !json_get(call->params, "from");
	SCOPED(json) cJSON *status = resolve_campaign(call->params, true, e);
	int code = status ? watch_campaign(call->params, call->json, live, e) : -1;

	if (code || call->json)
		return code;
	return wait_and_print(call->params, false, live, e) < 0 ? -1 : 0;
}

int action_log(struct invocation *call, struct err *e)
{
	enum event_format format = call->json ? AS_JSON : AS_LOG;
	SCOPED(json) cJSON *status = resolve_campaign(call->params, false, e);
	SCOPED(json) cJSON *reply = status ? daemon_follow("log", call->params, print_event, &format, e) : NULL;

	return reply ? 0 : -1;
}

static void detach(int number)
{
	static const char notice[] = "\ncampaign: detached; the campaign goes on\n";

	_exit(write(STDERR_FILENO, notice, sizeof notice - 1) < 0 ? 1 : EXIT_INTERRUPTED);
}

void detach_on_ctrl_c(void)
{
	signal(SIGINT, detach);
}

static bool print_wait_reason(const cJSON *notification)
{
	tell("waiting to collect: %s", str_or(json_str(notification, "detail"), "?"));
	return false;
}

void print_warnings(const cJSON *reply)
{
	JSON_EACH(warning, json_get(reply, "warnings"))
		tell("warning: %s", warning->valuestring);
}

const char *submit_method(const struct invocation *call)
{
	return str_equal(call->command->name, "audit") ? "audit" : "submit";
}

int collect_only(const struct invocation *call, struct err *e)
{
	SCOPED(json) cJSON *found = daemon_await(submit_method(call), call->params, print_wait_reason, NULL, e);
	long broken = 0;

	if (!found)
		return -1;
	if (json_str(found, "dir"))
		tell("collected in %s", json_str(found, "dir"));
	if (json_get(found, "shard"))
		tell("%s", json_str(json_get(found, "shard"), "summary"));
	print_warnings(found);
	JSON_EACH(node, json_get(found, "nodes")) {
		SCOPED(str) char *line = text_first_line(json_str(node, "message"));

		if (str_equal(json_str(node, "outcome"), "error"))
			broken++;
		if (json_str(node, "cause"))
			tell("%s cannot be collected: %s", json_str(node, "nodeid"),
			     str_or(line, "pytest did not find it"));
	}
	if (call->json)
		print_json(json_get(found, "nodes"));
	else
		printf("%ld\n", json_int(found, "total", 0));
	long tests = json_int(found, "total", 0) - broken, files = json_int(found, "files", 0);
	long excluded = json_int(found, "excluded", 0);

	tell(excluded ? "%ld test%s in %ld file%s; %ld excluded" : "%ld test%s in %ld file%s", tests, plural(tests),
	     files, plural(files), excluded);
	if (broken)
		tell("%ld file%s cannot be collected; the total counts each such file as one test", broken,
		     plural(broken));
	return broken > 0;
}

cJSON *submit_and_warn(const char *method, const cJSON *params, struct err *e)
{
	cJSON *reply = daemon_call(method, params, e);

	if (json_str(reply, "dir"))
		tell("testing %s", json_str(reply, "dir"));
	print_warnings(reply);
	return reply;
}

int action_create(struct invocation *call, struct err *e)
{
	if (cJSON_IsTrue(option_value(call->params, OPT_collect_only)))
		return collect_only(call, e);
	SCOPED(json) cJSON *reply = submit_and_warn(call->command->name, call->params, e);
	long id = json_int(reply, "id", 0), run = json_int(reply, "run", 1);

	if (!reply)
		return -1;
	if (!call->json && !str_equal(call->command->name, "import"))
		tell("submitted; 'campaign watch %ld' follows it", id);
	if (call->json)
		print_json(reply);
	else
		printf(run > 1 ? "%ld:%ld\n" : "%ld\n", id, run);
	return 0;
}

static void tell_progress(void *context, const char *text)
{
	const char *const *subject = context;
	SCOPED(json) cJSON *event = json_parse(text);
	const char *type = json_str(event, "type"), *state = str_or(json_str(event, "state"), "");
	const char *detail = json_str(event, "detail");
	/* Every run is queued for a moment. That is only worth telling if something keeps it there. */
	bool is_held_up = is_choice("waiting|paused", state) || (str_equal(state, "queued") && detail);

	if (str_equal(type, "log") && json_str(event, "message"))
		tell("%s", json_str(event, "message"));
	else if (str_equal(type, "state") && is_held_up)
		tell("%s %s. %s", *subject, state, str_or(detail, ""));
}

cJSON *follow_experiment(const char *run, const char *subject, struct err *e)
{
	SCOPED(json) cJSON *params = campaign_params(run);

	json_set_int(params, "from", 0);
	return daemon_follow("watch", params, tell_progress, (void *)&subject, e);
}

int action_diagnose(struct invocation *call, struct err *e)
{
	SCOPED(json) cJSON *reply = daemon_call("diagnose", call->params, e);
	SCOPED(str) char *id = xasprintf("%ld:%ld", json_int(reply, "id", 0), json_int(reply, "run", 0));
	SCOPED(json) cJSON *params = campaign_params(id);

	if (!reply)
		return -1;
	detach_on_ctrl_c();
	print_warnings(reply);
	tell("diagnosing as run %s: 'campaign log %s -f' follows it, and 'campaign findings %s' shows the findings so far",
	     id, id, id);
	SCOPED(json) cJSON *status = daemon_follow("wait", params, NULL, NULL, e);
	SCOPED(json) cJSON *findings = status ? daemon_call("findings", params, e) : NULL;

	if (!findings)
		return -1;
	print_reply(findings, call->json, put_diagnosis);
	if (exit_code_of(status) != EXIT_INCOMPLETE)
		return 0;
	tell("the diagnosis is %s. %s", json_str(status, "state"), str_or(json_str(status, "detail"), ""));
	return EXIT_INCOMPLETE;
}
