/* The commands that stay with a campaign: wait, watch, log, and the second half of run. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "client/actions.h"
#include "client/comparison.h"
#include "client/daemon.h"
#include "client/render.h"
#include "client/show_findings.h"
#include "client/status.h"
#include "common/text.h"
#include "proto/conditions.h"
#include "proto/logline.h"

enum { INTERRUPTED = 130 };
enum manner { AS_JSON, AS_LOG, AS_BRIEF_LOG };

static void print_event(void *context, const char *text)
{
	enum manner manner = *(const enum manner *)context;

	if (manner == AS_JSON) {
		puts(text);
		return;
	}
	SCOPED(json) cJSON *event = json_parse(text);
	SCOPED(buf) struct buf line = { 0 };

	logline_add(&line, event, manner == AS_BRIEF_LOG);
	fputs(buf_str(&line), stdout);
}

/* After a reconnect, "the live campaign", a series and "from now" could mean something else. */
static int pin(cJSON *params, bool from_now, struct err *e)
{
	SCOPED(json) cJSON *asked = cJSON_CreateObject();

	json_set_str(asked, "campaign", json_str(params, "campaign"));
	SCOPED(json) cJSON *status = daemon_follow("status", asked, NULL, NULL, e);
	SCOPED(str) char *id = xasprintf("%ld", json_int(status, "id", 0));
	const char *run = strchr(str_or(json_str(params, "campaign"), ""), ':');
	SCOPED(str) char *pinned = xasprintf("%s%s", id, str_or(run, ""));

	json_set_str(params, "campaign", pinned);
	if (from_now && !json_get(params, "from"))
		json_set_int(params, "from", json_int(status, "seq", 0));
	return status ? 0 : -1;
}

static int wait_and_tell(cJSON *params, bool json, bool in_full, struct err *e)
{
	SCOPED(json) cJSON *status = daemon_follow("wait", params, NULL, NULL, e);
	SCOPED(screen) struct screen screen = screen_for_stdout();

	if (!status)
		return -1;
	if (json)
		print_json(status);
	else if (in_full)
		put_status(&screen, status, 0);
	else
		put_summary(&screen, status);
	if (!json && json_get(status, "event")) {
		SCOPED(buf) struct buf line = { 0 };

		logline_add(&line, json_get(status, "event"), false);
		put(&screen, PLAIN, "%s", buf_str(&line));
	}
	if (!json && json_get(status, "baseline"))
		put_baseline(&screen, json_get(status, "baseline"));
	return status_exit_code(status);
}

/* A night of a series is judged without a --baseline, and only its status shows that it is one. */
static int check_wait(const cJSON *params, struct err *e)
{
	SCOPED(json) cJSON *in_force = json_copy(params);
	SCOPED(json) cJSON *asked = cJSON_CreateObject();

	json_set_str(asked, "campaign", json_str(params, "campaign"));
	SCOPED(json) cJSON *status =
		option_value(params, OPT_fail_on) ? daemon_call("status", asked, e) : cJSON_CreateObject();

	json_set_bool(in_force, KEY_OF(OPT_series), json_get(status, "series"));
	return status ? conditions_check("wait", params, in_force, e) : -1;
}

int action_wait(struct invocation *call, struct err *e)
{
	return pin(call->params, json_get(call->params, "for"), e) < 0 || check_wait(call->params, e) < 0
		       ? -1
		       : wait_and_tell(call->params, call->json, false, e);
}

/* Returns 0 once the campaign is at rest, or INTERRUPTED. */
static int watch(cJSON *params, bool json, bool live, struct err *e)
{
	enum manner manner = json ? AS_JSON : AS_BRIEF_LOG;
	SCOPED(json) cJSON *asked = cJSON_CreateObject();

	json_set_str(asked, "campaign", json_str(params, "campaign"));
	SCOPED(json) cJSON *status =
		live ? watch_live(asked, e) : daemon_follow("watch", params, print_event, &manner, e);

	if (status || e->kind)
		return status ? 0 : -1;
	tell("detached; campaign %s goes on", json_str(params, "campaign"));
	return INTERRUPTED;
}

int action_watch(struct invocation *call, struct err *e)
{
	bool live = !call->json && stdout_is_terminal() && !json_get(call->params, "from");
	int code = pin(call->params, true, e) < 0 ? -1 : watch(call->params, call->json, live, e);

	json_remove(call->params, "from");
	if (code || call->json)
		return code;
	return wait_and_tell(call->params, false, live, e) < 0 ? -1 : 0;
}

int action_log(struct invocation *call, struct err *e)
{
	enum manner manner = call->json ? AS_JSON : AS_LOG;
	SCOPED(json) cJSON *status =
		pin(call->params, false, e) < 0 ? NULL : daemon_follow("log", call->params, print_event, &manner, e);

	return status ? 0 : -1;
}

static void detach(int number)
{
	static const char notice[] = "\ncampaign: detached; the campaign goes on\n";

	_exit(write(STDERR_FILENO, notice, sizeof notice - 1) < 0 ? 1 : INTERRUPTED);
}

int follow_to_the_end(const struct invocation *call, long campaign, const cJSON *judging, struct err *e)
{
	SCOPED(json) cJSON *params = cJSON_CreateObject();
	SCOPED(str) char *id = xasprintf("%ld", campaign);
	bool live = !call->json && stdout_is_terminal();

	json_set_str(params, "campaign", id);
	json_set_int(params, "from", 0);
	signal(SIGINT, detach);
	/* With --json there is one object, the final status. */
	int code = call->json ? 0 : watch(params, false, live, e);

	json_remove(params, "from");
	json_merge(params, judging);
	return code ? code : wait_and_tell(params, call->json, live, e);
}

int action_diagnose(struct invocation *call, struct err *e)
{
	SCOPED(json) cJSON *made = daemon_call("diagnose", call->params, e);
	SCOPED(json) cJSON *params = cJSON_CreateObject();
	SCOPED(str) char *id = xasprintf("%ld:%ld", json_int(made, "id", 0), json_int(made, "run", 0));
	SCOPED(screen) struct screen screen = screen_for_stdout();

	if (!made)
		return -1;
	signal(SIGINT, detach);
	JSON_EACH(warning, json_get(made, "warnings"))
		tell("warning: %s", warning->valuestring);
	tell("diagnosing as run %s: 'campaign log %s -f' follows it, and 'campaign findings %s' has what is known", id,
	     id, id);
	json_set_str(params, "campaign", id);
	SCOPED(json) cJSON *status = daemon_follow("wait", params, NULL, NULL, e);
	SCOPED(json) cJSON *findings = status ? daemon_call("findings", params, e) : NULL;

	if (!findings)
		return -1;
	if (call->json)
		print_json(findings);
	else
		put_diagnosis(&screen, findings);
	if (status_exit_code(status) != 3)
		return 0;
	tell("the diagnosis is %s. %s", json_str(status, "state"), str_or(json_str(status, "detail"), ""));
	return 3;
}
