/* note, correct and invalidate. */
#include "daemon/store/annotations.h"

#include "common/clock.h"
#include "common/text.h"
#include "daemon/control/maintenance.h"
#include "daemon/control/methods.h"
#include "daemon/control/query.h"
#include "daemon/control/scheduled_run.h"
#include "daemon/engine/run.h"
#include "daemon/engine/run_status.h"
#include "daemon/store/events.h"
#include "daemon/store/runs.h"
#include "daemon/store/view.h"
#include "daemon/triage/filter.h"

static void log_change(struct scope scope, const char *type, char *owned_message)
{
	SCOPED(str) char *message = owned_message;
	SCOPED(json) cJSON *data = cJSON_CreateObject();
	SCOPED(buf) struct buf clean = { 0 };

	text_add_printable(&clean, message, false);
	json_set_str(data, "message", clean.data);
	store_add_event(loop.store, (struct scope){ scope.campaign, scope.run ? scope.run : 1 }, wall_now(), type, 0,
			data);
}

void handle_correct(struct request *request)
{
	const char *nodeid = json_str(request->params, "node"), *outcome = json_str(request->params, "outcome");
	const char *reason = json_str(request->params, "reason");
	struct scope view = { request->scope.campaign, LATEST_VIEW };
	struct err e;
	long node = find_node(loop.store, view.campaign, nodeid, &e);
	SCOPED(json) cJSON *before = node ? store_result(loop.store, view, node) : NULL;

	if (!node) {
		request_fail(request, &e);
	} else if (request->scope.run) {
		request_refuse(request, "a run stays as it happened: correct the campaign, as %ld", view.campaign);
	} else if (!before) {
		request_refuse(request, "%s is not in the latest view", nodeid);
	} else {
		store_correct(loop.store, view.campaign, node, outcome_parse(outcome), reason, wall_now());
		log_change(view, "correction",
			   xasprintf("%s is corrected from %s to %s: %s", nodeid, json_str(before, "outcome"), outcome,
				     reason));
		request_reply(request, store_result(loop.store, view, node));
	}
}

static bool reply_once_over(struct request *request)
{
	if (run_find(request->scope) || store_view_is_stale(loop.store, request->scope.campaign))
		return false;
	request_reply(request, status_of(request->scope));
	return true;
}

void handle_invalidate(struct request *request)
{
	const char *reason = json_str(request->params, "reason");
	SCOPED(json) cJSON *row = store_run(loop.store, request->scope);
	struct run *run = run_find(request->scope);

	if (!row) {
		request_refuse(request, "say which run is invalid, as %ld:RUN", request->scope.campaign);
		return;
	}
	if (night_is_planned(request->scope.campaign))
		night_cancel(request->scope.campaign);
	if (json_str(row, "invalid_reason")) {
		request_refuse(request, "that run is invalid already: %s", json_str(row, "invalid_reason"));
		return;
	}
	if (run) {
		run->counts = false;
		run_steer(run, CONTROL_CANCEL, 0);
	}
	store_mark_invalid(loop.store, request->scope, reason);
	maintenance_update_view((struct scope){ request->scope.campaign, LATEST_VIEW });
	log_change(request->scope, "invalidation", xasprintf("run %d is invalid: %s", request->scope.run, reason));
	request_wait(request, reply_once_over);
}

struct noting {
	struct filter filter;
	struct strv signatures;
};

static bool gather_signature(void *context, const struct result_row *row)
{
	struct noting *noting = context;
	SCOPED(str) char *signature =
		filter_passes(&noting->filter, row) ? signature_of(noting->filter.signer, row) : NULL;

	if (signature && !strv_contains(&noting->signatures, signature))
		strv_push(&noting->signatures, signature);
	return true;
}

static int find_signatures(struct query *query, struct err *e)
{
	struct noting noting = { 0 };
	int status = filter_parse(&noting.filter, query->params, "unresolved", loop.home, e);

	if (status == 0) {
		store_each_result(query->store, query->scope, 0, gather_signature, &noting);
		status = query_answer(query, json_from_strv(&noting.signatures));
	}
	filter_drop(&noting.filter);
	strv_drop(&noting.signatures);
	return status;
}

static void add_notes(struct request *request, const struct strv *signatures)
{
	SCOPED(json) cJSON *note = json_copy(request->params);
	cJSON *reply = cJSON_CreateObject();

	json_set_int(note, "run", request->scope.run);
	for (size_t i = 0; i < signatures->count || !i; i++) {
		json_set_str(note, "signature", signatures->count ? signatures->items[i] : NULL);
		json_push_num(json_array_at(reply, "ids"),
			      (double)store_add_note(loop.store, request->scope.campaign, note, wall_now()));
	}
	json_set_int(reply, "campaign", request->scope.campaign);
	json_set_str(reply, "nodeid", json_str(note, "node"));
	json_set(reply, "signatures", json_from_strv(signatures));
	request_reply(request, reply);
}

static void note_signatures(void *owner, const cJSON *found, const struct err *failure)
{
	struct request *request = owner;
	SCOPED(strv) struct strv signatures = { 0 };

	json_to_strv(found, &signatures);
	if (failure)
		request_fail(request, failure);
	else if (!signatures.count)
		request_refuse(request, "no signature of campaign %ld matches '%s': 'campaign report' lists them",
			       request->scope.campaign, json_str(request->params, "signature"));
	else
		add_notes(request, &signatures);
}

static void change_note(struct request *request, const char *how)
{
	long campaign = request->scope.campaign, id = json_int(request->params, how, 0);
	bool removes = str_equal(how, "remove");

	if (removes ? !store_remove_note(loop.store, campaign, id)
		    : !store_change_note(loop.store, campaign, id, request->params)) {
		request_refuse(request, "campaign %ld has no note %ld: 'campaign notes %ld' lists them", campaign, id,
			       campaign);
		return;
	}
	cJSON *reply = cJSON_CreateObject();

	json_set_int(reply, "campaign", campaign);
	json_set_int(reply, removes ? "removed" : "changed", id);
	request_reply(request, reply);
}

void handle_notes(struct request *request)
{
	SCOPED(json) cJSON *notes = store_notes(loop.store, request->scope.campaign);
	cJSON *own = cJSON_CreateArray();

	JSON_EACH(note, notes)
		if (!json_bool(note, "seen_before") &&
		    (!request->scope.run || json_int(note, "run", 0) == request->scope.run))
			cJSON_AddItemToArray(own, json_copy(note));
	request_reply(request, own);
}

void handle_note(struct request *request)
{
	const cJSON *params = request->params;
	struct err e;

	if (json_get(params, "remove")) {
		change_note(request, "remove");
	} else if (!str_or(json_str(params, "text"), NULL) && !json_get(params, "owner") && !json_get(params, "link") &&
		   !json_get(params, "confidence")) {
		request_refuse(request, "a note needs a text, a --file, an --owner, a --confidence or a --link");
	} else if (json_get(params, "edit")) {
		change_note(request, "edit");
	} else if (json_get(params, "node") && json_get(params, "signature")) {
		request_refuse(request, "a note is about a --node or a --signature, not both");
	} else if (json_get(params, "node") &&
		   !find_node(loop.store, request->scope.campaign, json_str(params, "node"), &e)) {
		request_fail(request, &e);
	} else if (json_get(params, "signature")) {
		query_start(&(struct reading){ .function = find_signatures, .params = params, .scope = request->scope },
			    request, note_signatures, request);
	} else {
		add_notes(request, &(struct strv){ 0 });
	}
}
