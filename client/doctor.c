#include "client/doctor.h"

#include "client/daemon.h"
#include "client/render.h"
#include "common/text.h"

enum { INTERRUPTED = 130 };

static cJSON *run_self_test(const struct invocation *call, struct err *e)
{
	SCOPED(json) cJSON *start = json_parse("{\"action\": \"start\"}");
	SCOPED(json) cJSON *daemon = daemon_call("daemon", start, e);

	/* Anyone can read a program's arguments, and the role inherits the environment anyway. */
	json_remove(call->params, "environment");
	SCOPED(str) char *options = json_text(call->params);

	return daemon ? daemon_run_role("self-test", options, e) : NULL;
}

int action_doctor(struct invocation *call, struct err *e)
{
	bool is_self_test = json_bool(call->params, "self_test");
	SCOPED(json) cJSON *findings =
		is_self_test ? run_self_test(call, e) : daemon_run_role("doctor", json_str(call->params, "python"), e);
	SCOPED(screen) struct screen screen = screen_for_stdout();

	if (findings && call->json) {
		print_json(findings);
	} else if (findings) {
		put(&screen, PLAIN, "%s", is_self_test ? "For a bug report, paste this block:\n\n```\n" : "");
		put_findings(&screen, findings);
		put(&screen, PLAIN, "%s", is_self_test ? "```\n" : "");
	}
	if (daemon_role_was_interrupted())
		return INTERRUPTED;
	JSON_EACH(finding, findings)
		if (str_equal(json_str(finding, "status"), "fail"))
			return 1;
	return findings ? 0 : -1;
}
