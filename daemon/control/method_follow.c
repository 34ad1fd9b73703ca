/*
 * The methods that follow a campaign while it runs. Events are read from the store at each client's own pace, so a
 * slow client takes no memory.
 */
#include "daemon/control/methods.h"
#include "daemon/loop/masking.h"
#include "daemon/report/baseline.h"
#include "daemon/report/series_judgement.h"
#include "daemon/service/run_status.h"
#include "daemon/store/events.h"
#include "daemon/store/view.h"
#include "proto/rpc.h"

enum { EVENTS_PER_CHUNK = 2000, SEND_INTERVAL_MS = 100 };

/* Watchers that have caught up all want the same next events. */
static struct {
	struct scope scope;
	long after, last;
	struct buf text;
} chunk;

static int add_baseline(struct query *query, struct err *e)
{
	SCOPED(json) cJSON *first = store_run(query->store, (struct scope){ query->in.scope.campaign, 1 });
	SCOPED(baseline_file) struct baseline_file file = { 0 };

	if (query_baseline_file(query, &file, e) < 0)
		return -1;
	cJSON *judged = json_set(query->in.status, "baseline",
				 file.path ? compare_with_baseline_file(query->store, query->in.scope, &file)
				 : query->in.other.campaign
					 ? compare_with_baseline(query->store, query->in.scope, query->in.other)
					 : night_judge(query->store, query->in.scope));
	const char *chosen = str_or(option_text(query->in.params, OPT_fail_on), json_str(judged, "fail_on"));

	json_set_str(judged, "fail_on",
		     str_or(chosen, str_or(option_text(json_get(first, "options"), OPT_fail_on), "new")));
	json_print(&query->out.text, query->in.status);
	return 0;
}

static int reply_at_rest(struct request *request, struct err *e)
{
	if (!has_come_to_rest(request->scope) || store_view_is_stale(loop.store, request->scope.campaign) ||
	    judging_is_behind(request->scope.campaign))
		return 0;
	SCOPED(json) cJSON *status = status_of(request->scope);

	if (!status)
		return err_input(e, "campaign %ld has been removed", request->scope.campaign);
	if (request_find_baseline(request, e) < 0)
		return -1;
	if (json_get(request->params, "baseline") || (json_get(status, "series") && request->scope.run <= 1))
		return request_query(request, add_baseline, json_steal(&status));
	return request_reply(request, json_steal(&status));
}

struct event_search {
	const char *kind;
	cJSON *found;
};

static void check_event(void *context, const char *text)
{
	struct event_search *search = context;
	SCOPED(json) cJSON *event = search->found ? NULL : json_parse(text);
	const char *type = json_str(event, "type");
	bool is_failure =
		json_bool(event, "provisional_failure") ||
		(str_equal(type, "node_finished") && outcome_is_unresolved(outcome_parse(json_str(event, "outcome"))));

	if (str_equal(search->kind, "state") ? str_equal(type, "state") : is_failure)
		search->found = json_steal(&event);
}

static int reply_at_event(struct request *request, struct err *e)
{
	struct event_search search = { .kind = json_str(request->params, "for") };
	long before = request->cursor;

	request->cursor = store_each_event(loop.store, request->scope, before, EVENTS_PER_CHUNK, check_event, &search);
	if (!search.found && request->cursor != before)
		loop_poke();
	if (!search.found)
		return request->cursor == before ? reply_at_rest(request, e) : 0;
	cJSON *status = status_of(request->scope);

	json_set_int(status, "seq", json_int(search.found, "seq", 0));
	json_set(status, "event", search.found);
	return request_reply(request, status);
}

static int handle_wait(struct request *request, struct err *e)
{
	request->cursor = json_int(request->params, "from", store_last_event(loop.store, request->scope.campaign));
	if (request_find_baseline(request, e) < 0)
		return -1;
	return request_wait(request, json_get(request->params, "for") ? reply_at_event : reply_at_rest);
}

static void add_event(void *text, const char *event)
{
	rpc_write_notification(text, "event", event);
}

/* Watchers that have caught up get new events together and not too often, so that fifty cost little more than one. */
static bool is_time_to_send(void)
{
	static uint64_t sent_at;
	uint64_t now = uv_now(loop.uv);

	if (now >= sent_at + SEND_INTERVAL_MS)
		sent_at = now;
	if (now != sent_at)
		loop_wake_in((double)(sent_at + SEND_INTERVAL_MS - now) / 1000);
	return now == sent_at;
}

/* Returns whether the client has everything so far. */
static bool send_events(struct request *request)
{
	struct link *link = request->connection->link;

	if (link_unsent(link))
		return false;
	long newest = store_last_event(loop.store, request->scope.campaign);

	if (newest <= request->cursor)
		return true;
	if (request->caught_up && run_find(request->scope) && !is_time_to_send())
		return false;
	if (chunk.scope.campaign != request->scope.campaign || chunk.scope.run != request->scope.run ||
	    chunk.after != request->cursor) {
		buf_truncate(&chunk.text, 0);
		chunk.scope = request->scope;
		chunk.after = request->cursor;
		chunk.last = store_each_event(loop.store, request->scope, request->cursor, EVENTS_PER_CHUNK, add_event,
					      &chunk.text);
		mask_json(&chunk.text);
	}
	request->cursor = chunk.last;
	request->caught_up = chunk.last == newest;
	buf_add(&link->outgoing, chunk.text.data, chunk.text.len);
	link_flush(link);
	if (!chunk.text.len)
		loop_poke();
	return false;
}

static int follow(struct request *request, struct err *e)
{
	return send_events(request) ? reply_at_rest(request, e) : 0;
}

static int replay(struct request *request, struct err *e)
{
	return send_events(request) ? request_reply(request, status_of(request->scope)) : 0;
}

static int handle_watch(struct request *request, struct err *e)
{
	request->cursor = json_int(request->params, "from", store_last_event(loop.store, request->scope.campaign));
	return request_wait(request, follow);
}

static int handle_log(struct request *request, struct err *e)
{
	request->cursor = json_int(request->params, "from", 0);
	return request_wait(request, json_bool(request->params, "follow") ? follow : replay);
}

const struct method FOLLOW_METHODS[] = {
	{ .name = "wait", .handle = handle_wait },
	{ .name = "watch", .handle = handle_watch, .flags = NEEDS_NO_VIEW },
	{ .name = "log", .handle = handle_log, .flags = NEEDS_NO_VIEW },
	{ 0 },
};
