/* inspect.c - `campaign tail` and `campaign stack`, which look inside the running tests. */
#include <unistd.h>

#include "client/actions.h"
#include "client/daemon.h"
#include "client/status.h"

enum { POLL_MICROSECONDS = 200000 };

static char *heading_of(const cJSON *inspection)
{
	return xasprintf("==> %s on %s: %s <==", json_str(inspection, "slot"),
			 str_or(json_str(inspection, "host"), "?"),
			 str_or(json_str(inspection, "nodeid"), str_or(json_str(inspection, "file"), "no test")));
}

void put_inspections(struct screen *screen, const cJSON *inspections)
{
	JSON_EACH(inspection, inspections) {
		SCOPED(str) char *heading = heading_of(inspection);
		const char *text = json_str(inspection, "text");

		put(screen, BOLD, "%s\n", heading);
		put(screen, PLAIN, "%s", text ? text : "Its worker does not answer.");
		if (screen->column)
			put(screen, PLAIN, "\n");
	}
}

/* The state of `tail -f`. */
struct follower {
	struct screen screen;
	char *heading;             /* The last one that was printed. */
	cJSON *headings, *cursors; /* Each slot's last heading, and how far its output has been read. */
};

/* Prints the heading first, unless the last text was under the same one. */
static void put_under(struct follower *follower, const char *heading, const char *text)
{
	if (!str_or(text, NULL))
		return;
	if (heading && !str_equal(heading, follower->heading))
		put(&follower->screen, BOLD, "%s%s\n", follower->screen.column ? "\n" : "", heading);
	str_assign(&follower->heading, heading);
	put(&follower->screen, PLAIN, "%s", text);
}

static void put_new_output(struct follower *follower, const cJSON *inspection, bool as_json)
{
	const char *slot = str_or(json_str(inspection, "slot"), "");
	SCOPED(str) char *heading = heading_of(inspection);

	if (as_json && (str_or(json_str(inspection, "text"), NULL) || json_str(inspection, "earlier"))) {
		print_json(inspection);
	} else if (!as_json) {
		put_under(follower, json_str(follower->headings, slot), json_str(inspection, "earlier"));
		put_under(follower, heading, json_str(inspection, "text"));
	}
	json_set_str(follower->headings, slot, heading);
	if (json_str(inspection, "cursor"))
		json_set_str(follower->cursors, slot, json_str(inspection, "cursor"));
}

/* A test is followed by asking for its slot, which still has the last of its output after the test has ended. */
static int follow(struct invocation *call, cJSON *first, struct err *e)
{
	SCOPED(json) cJSON *reply = first;
	const cJSON *only = json_count(reply, "slots") == 1 ? json_first(json_get(reply, "slots")) : NULL;
	bool is_test =
		only && json_str(reply, "target") && !str_equal(json_str(reply, "target"), json_str(only, "slot"));
	SCOPED(str) char *nodeid = is_test ? xstrdup(json_str(only, "nodeid")) : NULL;
	SCOPED(str) char *id = xasprintf(json_int(reply, "run", 0) ? "%ld:%ld" : "%ld", json_int(reply, "id", 0),
					 json_int(reply, "run", 0));
	struct follower follower = { .screen = screen_for_stdout(),
				     .headings = cJSON_CreateObject(),
				     .cursors = cJSON_CreateObject() };

	json_set_str(call->params, "campaign", id);
	json_set_str(call->params, "target", is_test ? json_str(only, "slot") : json_str(reply, "target"));
	while (reply) {
		bool is_over = json_bool(reply, "at_rest") || (nodeid && !json_count(reply, "slots"));

		JSON_EACH(inspection, json_get(reply, "slots")) {
			if (nodeid && !str_equal(nodeid, json_str(inspection, "nodeid"))) {
				json_set_str(inspection, "text", "");
				is_over = true;
			}
			put_new_output(&follower, inspection, call->json);
		}
		screen_flush(&follower.screen);
		if (fflush(stdout) || is_over)
			break;
		cJSON *cursors = json_set(call->params, "cursor", cJSON_CreateArray());

		JSON_EACH(cursor, follower.cursors)
			json_push_format(cursors, "%s=%s", cursor->string, cursor->valuestring);
		usleep(POLL_MICROSECONDS);
		cJSON_Delete(reply);
		reply = daemon_call("tail", call->params, e);
	}
	free(follower.heading);
	cJSON_Delete(follower.headings);
	cJSON_Delete(follower.cursors);
	return reply ? 0 : -1;
}

int action_inspect(struct invocation *call, struct err *e)
{
	SCOPED(json) cJSON *reply = daemon_call(call->command->name, call->params, e);
	const char *target = json_str(reply, "target");

	if (!reply)
		return -1;
	if (target && !json_count(reply, "slots"))
		return err_input(e, "campaign %ld has no running test or slot '%.300s': 'campaign status' lists them",
				 json_int(reply, "id", 0), target);
	if (json_bool(call->local, "follow"))
		return follow(call, json_steal(&reply), e);
	if (!json_count(reply, "slots"))
		tell("campaign %ld is running no test now", json_int(reply, "id", 0));
	print_reply(json_get(reply, "slots"), call->json, put_inspections);
	return 0;
}
