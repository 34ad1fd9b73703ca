/* wait, watch and log. Events are read from the store at each client's own pace, so a slow one holds nothing. */
#include "common/text.h"
#include "daemon/control/methods.h"
#include "daemon/engine/run.h"
#include "daemon/engine/status.h"
#include "daemon/report/compare.h"
#include "daemon/store/events.h"
#include "daemon/store/runs.h"
#include "proto/rpc.h"

enum { EVENTS_PER_CHUNK = 2000, BEAT_MS = 100 };

/* Watchers that have caught up all want the same next events. */
static struct {
	struct scope scope;
	long after, last;
	struct buf text;
} chunk;

bool has_come_to_rest(struct scope scope)
{
	LIST_EACH(run, live_runs)
		if (run_is_named(run, scope) &&
		    (run->standing.next != RUN_HALTED || run->record.control.intent != INTENT_HALT))
			return false;
	SCOPED(json) cJSON *status = loop.outage || loop.is_locked_out ? status_of(scope) : NULL;

	return !status || run_state_ends_waiting(run_state_parse(json_str(status, "state")));
}

static int add_baseline(struct query *query, struct err *e)
{
	json_set(query->status, "baseline", compare_with_baseline(query->store, query->scope, query->other));
	json_print(&query->out, query->status);
	return 0;
}

static bool reply_at_rest(struct request *request)
{
	struct scope baseline;
	struct err e;

	if (!has_come_to_rest(request->scope))
		return false;
	SCOPED(json) cJSON *status = status_of(request->scope);

	if (!status)
		request_refuse(request, "campaign %ld has been removed", request->scope.campaign);
	else if (request_baseline(request, &baseline, &e) < 0)
		request_fail(request, &e);
	else if (baseline.campaign)
		request_query(request, add_baseline, baseline, json_steal(&status));
	else
		request_reply(request, json_steal(&status));
	return true;
}

void handle_wait(struct request *request)
{
	struct scope baseline;
	struct err e;

	if (request_baseline(request, &baseline, &e) < 0)
		request_fail(request, &e);
	else
		request_wait(request, reply_at_rest);
}

static void add_event(void *text, const char *event)
{
	rpc_write_notification(text, "event", event);
}

/* Those that have caught up hear the news together and not too often, so that fifty cost little more than one. */
static bool is_on_the_beat(void)
{
	static uint64_t beat;
	uint64_t now = uv_now(loop.uv);

	if (now >= beat + BEAT_MS)
		beat = now;
	if (now != beat)
		loop_wake_in((double)(beat + BEAT_MS - now) / 1000);
	return now == beat;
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
	if (request->caught_up && run_find(request->scope) && !is_on_the_beat())
		return false;
	if (chunk.scope.campaign != request->scope.campaign || chunk.scope.run != request->scope.run ||
	    chunk.after != request->cursor) {
		buf_truncate(&chunk.text, 0);
		chunk.scope = request->scope;
		chunk.after = request->cursor;
		chunk.last = store_each_event(loop.store, request->scope, request->cursor, EVENTS_PER_CHUNK, add_event,
					      &chunk.text);
	}
	request->cursor = chunk.last;
	request->caught_up = chunk.last == newest;
	buf_add(&link->outgoing, chunk.text.data, chunk.text.len);
	link_flush(link);
	if (!chunk.text.len)
		loop_poke();
	return false;
}

static bool follow(struct request *request)
{
	return send_events(request) && reply_at_rest(request);
}

static bool replay(struct request *request)
{
	if (!send_events(request))
		return false;
	request_reply(request, status_of(request->scope));
	return true;
}

void handle_watch(struct request *request)
{
	request->cursor = json_int(request->params, "from", store_last_event(loop.store, request->scope.campaign));
	request_wait(request, follow);
}

void handle_log(struct request *request)
{
	request->cursor = json_int(request->params, "from", 0);
	request_wait(request, json_bool(request->params, "follow") ? follow : replay);
}
