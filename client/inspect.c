#include "client/inspect.h"

#include <string.h>
#include <unistd.h>

#include "client/daemon.h"
#include "common/text.h"

enum { POLL_MICROSECONDS = 200000 };

static char *heading_of(const cJSON *inspection)
{
	return xasprintf("==> %s on %s: %s <==", json_str(inspection, "slot"),
			 str_or(json_str(inspection, "host"), "?"),
			 str_or(json_str(inspection, "nodeid"), str_or(json_str(inspection, "file"), "no test")));
}

static void put_text(struct screen *screen, const char *text)
{
	if (text)
		put(screen, PLAIN, "%s", text);
}

void put_inspection(struct screen *screen, const cJSON *inspection)
{
	SCOPED(str) char *heading = heading_of(inspection);

	put(screen, BOLD, "%s\n", heading);
	put_text(screen, json_get(inspection, "text") ? json_str(inspection, "text") : "Its worker does not answer.");
	if (screen->column)
		put(screen, PLAIN, "\n");
}

/* What has been printed under which heading. */
struct follower {
	struct screen screen;
	char *heading;
	cJSON *headings, *cursors; /* by slot */
};

static void put_under(struct follower *follower, const char *heading, const char *text)
{
	if (!str_or(text, NULL))
		return;
	if (heading && !str_equal(heading, follower->heading))
		put(&follower->screen, BOLD, "%s%s\n", follower->screen.column ? "\n" : "", heading);
	str_assign(&follower->heading, heading);
	put_text(&follower->screen, text);
}

static void put_news(struct follower *follower, const cJSON *inspection, bool as_json)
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

/* A node is followed through its slot, so that its last words arrive too. */
static int follow(struct invocation *call, cJSON *first, struct err *e)
{
	SCOPED(json) cJSON *reply = first;
	const cJSON *only = json_count(reply, "slots") == 1 ? json_first(json_get(reply, "slots")) : NULL;
	bool is_node =
		only && json_str(reply, "target") && !str_equal(json_str(reply, "target"), json_str(only, "slot"));
	SCOPED(str) char *nodeid = is_node ? xstrdup(json_str(only, "nodeid")) : NULL;
	SCOPED(str) char *id = xasprintf(json_int(reply, "run", 0) ? "%ld:%ld" : "%ld", json_int(reply, "id", 0),
					 json_int(reply, "run", 0));
	struct follower follower = { .screen = screen_for_stdout(),
				     .heading = NULL,
				     .headings = cJSON_CreateObject(),
				     .cursors = cJSON_CreateObject() };

	json_set_str(call->params, "campaign", id);
	json_set_str(call->params, "target", is_node ? json_str(only, "slot") : json_str(reply, "target"));
	while (reply) {
		bool is_over = json_bool(reply, "at_rest") || (nodeid && !json_count(reply, "slots"));

		JSON_EACH(inspection, json_get(reply, "slots")) {
			if (nodeid && !str_equal(nodeid, json_str(inspection, "nodeid"))) {
				json_set_str(inspection, "text", "");
				is_over = true;
			}
			put_news(&follower, inspection, call->json);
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
	screen_drop(&follower.screen);
	free(follower.heading);
	cJSON_Delete(follower.headings);
	cJSON_Delete(follower.cursors);
	return reply ? 0 : -1;
}

int action_inside(struct invocation *call, struct err *e)
{
	SCOPED(json) cJSON *reply = daemon_call(call->command->name, call->params, e);
	SCOPED(screen) struct screen screen = screen_for_stdout();
	const char *target = json_str(reply, "target");

	if (!reply)
		return -1;
	if (target && !json_count(reply, "slots"))
		return err_input(
			e, "campaign %ld is running no slot or node '%.300s': 'campaign status' shows those that it is",
			json_int(reply, "id", 0), target);
	if (json_bool(call->local, "follow"))
		return follow(call, json_steal(&reply), e);
	if (!json_count(reply, "slots"))
		tell("campaign %ld is running no test now", json_int(reply, "id", 0));
	if (call->json)
		print_json(json_get(reply, "slots"));
	JSON_EACH(inspection, call->json ? NULL : json_get(reply, "slots"))
		put_inspection(&screen, inspection);
	return 0;
}
