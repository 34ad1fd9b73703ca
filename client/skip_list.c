#include "client/skip_list.h"

#include <unistd.h>

#include "client/daemon.h"
#include "client/screen.h"

enum { MOST_NAMED = 100 };

static void tell_tests(const cJSON *reply, const char *key)
{
	long named = 0;

	JSON_EACH(nodeid, json_get(reply, key))
		if (named++ < MOST_NAMED)
			tell("  %s", nodeid->valuestring);
	if (named > MOST_NAMED)
		tell("  and %ld more, which --json lists", named - MOST_NAMED);
}

static void tell_differences(const cJSON *reply, bool has_selection)
{
	long left_out = json_count(reply, "left_out"), others = json_count(reply, "also_skipped");
	long passed = json_int(reply, "passed", 0);

	if (passed && !has_selection)
		tell("the list has %ld test%s that passed; --select unresolved lists only the failures", passed,
		     plural(passed));
	if (left_out)
		tell("warning: this format cannot name %ld test%s, which --format ids can:", left_out,
		     plural(left_out));
	tell_tests(reply, "left_out");
	if (others)
		tell("warning: this list would also skip %ld other test%s:", others, plural(others));
	tell_tests(reply, "also_skipped");
}

int print_skip_list(struct invocation *call, struct err *e)
{
	SCOPED(json) cJSON *reply = daemon_call("results", call->params, e);
	SCOPED(buf) struct buf printable = { 0 };

	if (!reply)
		return -1;
	if (call->json) {
		print_json(reply);
		return 0;
	}
	if (!json_str(reply, "text"))
		return err_system(
			e,
			"the daemon is too old for --format; after 'campaign daemon stop' the next command starts a new one");
	text_add_printable(&printable, json_str(reply, "text"), true);
	if (fputs(isatty(STDOUT_FILENO) ? buf_str(&printable) : json_str(reply, "text"), stdout) < 0 || fflush(stdout))
		return err_input(e, "cannot write the output: %s", strerror(errno));
	tell_differences(reply, json_get(call->params, "select") != NULL);
	return 0;
}
