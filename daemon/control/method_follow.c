/* wait, watch and log. Events are read from the store at each client's own pace, so a slow one holds nothing. */
#include "common/text.h"
#include "daemon/control/judging.h"
#include "daemon/control/methods.h"
#include "daemon/control/query.h"
#include "daemon/control/scheduled_run.h"
#include "daemon/engine/run.h"
#include "daemon/engine/run_status.h"
#include "daemon/loop/masking.h"
#include "daemon/report/baseline.h"
#include "daemon/report/series_judgement.h"
#include "daemon/store/events.h"
#include "daemon/store/runs.h"
#include "daemon/store/view.h"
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

	if (night_is_planned(scope.campaign))
		return false;
	return !status || run_state_ends_waiting(run_state_parse(json_str(status, "state")));
}

static int add_baseline(struct query *query, struct err *e)
{
	SCOPED(json) cJSON *first = store_run(query->store, (struct scope){ query->scope.campaign, 1 });
	cJSON *judged = json_set(query->status, "baseline",
				 query->other.campaign ? compare_with_baseline(query->store, query->scope, query->other)
						       : night_judge(query->store, query->scope));
	const char *chosen = str_or(option_text(query->params, OPT_fail_on), json_str(judged, "fail_on"));

	json_set_str(judged, "fail_on",
		     str_or(chosen, str_or(option_text(json_get(first, "options"), OPT_fail_on), "new")));
	json_print(&query->out.text, query->status);
	return 0;
}

static bool reply_at_rest(struct request *request)
{
	struct scope baseline;
	struct err e;

	if (!has_come_to_rest(request->scope) || store_view_is_stale(loop.store, request->scope.campaign) ||
	    judging_is_behind(request->scope.campaign))
		return false;
	SCOPED(json) cJSON *status = status_of(request->scope);

	if (!status)
		request_refuse(request, "campaign %ld has been removed", request->scope.campaign);
	else if (request_baseline(request, &baseline, &e) < 0)
		request_fail(request, &e);
	else if (baseline.campaign || (json_get(status, "series") && request->scope.run <= 1))
		request_query(request, add_baseline, baseline, json_steal(&status));
	else
		request_reply(request, json_steal(&status));
	return true;
}

struct vigil {
	const char *kind;
	cJSON *found;
};

static void look_for_event(void *context, const char *text)
{
	struct vigil *vigil = context;
	SCOPED(json) cJSON *event = vigil->found ? NULL : json_parse(text);
	const char *type = json_str(event, "type");
	bool is_failure =
		json_bool(event, "provisional_failure") ||
		(str_equal(type, "node_finished") && outcome_is_unresolved(outcome_parse(json_str(event, "outcome"))));

	if (str_equal(vigil->kind, "state") ? str_equal(type, "state") : is_failure)
		vigil->found = json_steal(&event);
}

static bool reply_at_event(struct request *request)
{
	struct vigil vigil = { .kind = json_str(request->params, "for") };
	long before = request->cursor;

	request->cursor =
		store_each_event(loop.store, request->scope, before, EVENTS_PER_CHUNK, look_for_event, &vigil);
	if (!vigil.found && request->cursor != before)
		loop_poke();
	if (!vigil.found)
		return request->cursor == before && reply_at_rest(request);
	cJSON *status = status_of(request->scope);

	json_set_int(status, "seq", json_int(vigil.found, "seq", 0));
	json_set(status, "event", vigil.found);
	request_reply(request, status);
	return true;
}

void handle_wait(struct request *request)
{
	struct scope baseline;
	struct err e;

	request->cursor = json_int(request->params, "from", store_last_event(loop.store, request->scope.campaign));
	if (request_baseline(request, &baseline, &e) < 0)
		request_fail(request, &e);
	else
		request_wait(request, json_get(request->params, "for") ? reply_at_event : reply_at_rest);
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
