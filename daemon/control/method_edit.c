/* The methods that change what is stored: notes, corrections, imports and removals. */
#include "common/clock.h"
#include "daemon/control/methods.h"
#include "daemon/engine/run_commands.h"
#include "daemon/service/run_status.h"
#include "daemon/store/annotations.h"
#include "daemon/store/view.h"
#include "daemon/triage/filter.h"

static void log_change(struct scope scope, const char *type, char *owned_message)
{
	SCOPED(str) char *message = owned_message;
	SCOPED(buf) struct buf clean = { 0 };

	text_add_printable(&clean, message, false);
	log_event(settings_run_of(scope), type, clean.data);
}

static int handle_correct(struct request *request, struct err *e)
{
	const char *nodeid = json_str(request->params, "node"), *outcome = json_str(request->params, "outcome");
	const char *reason = json_str(request->params, "reason");
	struct scope view = { request->scope.campaign, LATEST_VIEW };
	long node = find_node(loop.store, view.campaign, nodeid, e);

	if (!node)
		return -1;
	if (request->scope.run)
		return err_input(e, "one run's results cannot be corrected: name the campaign, as %ld", view.campaign);
	SCOPED(json) cJSON *before = store_result(loop.store, view, node);

	if (!before)
		return err_input(e, "%s is in no valid run of the campaign", nodeid);
	store_correct(loop.store, view.campaign, node, outcome_parse(outcome), reason, wall_now());
	log_change(
		view, "correction",
		xasprintf("%s is corrected from %s to %s: %s", nodeid, json_str(before, "outcome"), outcome, reason));
	return request_reply(request, store_result(loop.store, view, node));
}

static int reply_once_over(struct request *request, struct err *e)
{
	if (run_find(request->scope) || store_view_is_stale(loop.store, request->scope.campaign))
		return 0;
	return request_reply(request, status_of(request->scope));
}

static int handle_invalidate(struct request *request, struct err *e)
{
	const char *reason = json_str(request->params, "reason");
	SCOPED(json) cJSON *row = store_run(loop.store, request->scope);
	struct run *run = run_find(request->scope);

	if (!row)
		return err_input(e, "say which run is invalid, as %ld:RUN", request->scope.campaign);
	if (campaign_is_planned(request->scope.campaign))
		scheduled_cancel(request->scope.campaign);
	if (json_str(row, "invalid_reason"))
		return err_input(e, "that run is invalid already: %s", json_str(row, "invalid_reason"));
	if (run)
		run_invalidate(run);
	store_mark_invalid(loop.store, request->scope, reason);
	maintenance_update_view((struct scope){ request->scope.campaign, LATEST_VIEW });
	log_change(request->scope, "invalidation", xasprintf("run %d is invalid: %s", request->scope.run, reason));
	return request_wait(request, reply_once_over);
}

struct signature_search {
	struct filter filter;
	struct strv found;
};

static bool gather_signature(void *context, const struct result_row *row)
{
	struct signature_search *search = context;
	SCOPED(str) char *signature =
		filter_passes(&search->filter, row) ? signature_of(search->filter.signer, row) : NULL;

	if (signature && !strv_contains(&search->found, signature))
		strv_push(&search->found, signature);
	return true;
}

static int find_signatures(struct query *query, struct err *e)
{
	struct signature_search search = { 0 };
	int status = filter_parse(&search.filter, query->in.params, "unresolved", loop.home, e);

	if (status == 0) {
		store_each_result(query->store, query->in.scope, 0, gather_signature, &search);
		status = query_answer(query, json_from_strv(&search.found));
	}
	filter_drop(&search.filter);
	strv_drop(&search.found);
	return status;
}

/* Adds a note for each signature that find_signatures has left in `request->answer`, or one note without. */
static int add_notes(struct request *request, struct err *e)
{
	SCOPED(strv) struct strv signatures = { 0 };

	json_to_strv(request->answer, &signatures);
	if (request->answer && !signatures.count)
		return err_input(e, "no signature of campaign %ld matches '%s': 'campaign report' lists them",
				 request->scope.campaign, json_str(request->params, "signature"));
	SCOPED(json) cJSON *note = json_copy(request->params);
	cJSON *reply = cJSON_CreateObject();

	json_set_int(note, "run", request->scope.run);
	for (size_t i = 0; i < signatures.count || !i; i++) {
		json_set_str(note, "signature", signatures.count ? signatures.items[i] : NULL);
		json_push_num(json_array_at(reply, "ids"),
			      (double)store_add_note(loop.store, request->scope.campaign, note, wall_now()));
	}
	json_set_int(reply, "campaign", request->scope.campaign);
	json_set_str(reply, "nodeid", json_str(note, "node"));
	json_set(reply, "signatures", json_from_strv(&signatures));
	return request_reply(request, reply);
}

static void on_signatures_found(void *owner, cJSON *signatures, const struct err *failure)
{
	struct request *request = owner;

	request->answer = signatures;
	if (failure)
		request_finish(request, NULL, failure);
	else
		request_run(request, add_notes);
}

static int change_note(struct request *request, const char *how, struct err *e)
{
	long campaign = request->scope.campaign, id = json_int(request->params, how, 0);
	bool removes = str_equal(how, "remove");

	if (removes ? !store_remove_note(loop.store, campaign, id)
		    : !store_change_note(loop.store, campaign, id, request->params))
		return err_input(e, "campaign %ld has no note %ld: 'campaign notes %ld' lists them", campaign, id,
				 campaign);
	cJSON *reply = cJSON_CreateObject();

	json_set_int(reply, "campaign", campaign);
	json_set_int(reply, removes ? "removed" : "changed", id);
	return request_reply(request, reply);
}

static int handle_notes(struct request *request, struct err *e)
{
	SCOPED(json) cJSON *notes = store_notes(loop.store, request->scope.campaign);
	cJSON *own = cJSON_CreateArray();

	JSON_EACH(note, notes)
		if (!json_bool(note, "seen_before") &&
		    (!request->scope.run || json_int(note, "run", 0) == request->scope.run))
			cJSON_AddItemToArray(own, json_copy(note));
	return request_reply(request, own);
}

static int handle_note(struct request *request, struct err *e)
{
	cJSON *params = request->params;
	const char *nodeid = json_str(params, "node");
	struct caller caller = { .done = on_signatures_found, .owner = request, .client = &request->client };

	if (json_get(params, "remove"))
		return change_note(request, "remove", e);
	if (!str_or(json_str(params, "text"), NULL) && !json_get(params, "owner") && !json_get(params, "link") &&
	    !json_get(params, "confidence"))
		return err_input(e, "a note needs a text, a --file, an --owner, a --confidence or a --link");
	if (json_get(params, "edit"))
		return change_note(request, "edit", e);
	if (nodeid && json_get(params, "signature"))
		return err_input(e, "a note is about a --node or a --signature, not both");
	if (nodeid && !find_node(loop.store, request->scope.campaign, nodeid, e))
		return -1;
	if (!json_get(params, "signature"))
		return add_notes(request, e);
	query_start(find_signatures, (struct query_input){ .params = params, .scope = request->scope }, caller, NULL);
	return 0;
}

static int reply_once_in_view(struct request *request, struct err *e)
{
	struct scope run = { json_int(request->answer, "id", 0), (int)json_int(request->answer, "run", 0) };

	if (store_view_is_stale(loop.store, run.campaign))
		return 0;
	if (json_bool(request->answer, "is_export")) /* An export may have brought several runs. */
		run.run = LATEST_VIEW;
	cJSON *reply = status_of(run);

	json_remove(request->answer, "is_export");
	json_merge(reply, request->answer);
	return request_reply(request, reply);
}

static int handle_import(struct request *request, struct err *e)
{
	return import_results(request->params, request_caller(request, reply_once_in_view), e);
}

static int handle_remove(struct request *request, struct err *e)
{
	if (request->scope.run)
		return err_input(
			e, "remove takes a whole campaign; 'campaign invalidate' takes one run out of the results");
	if (check_no_live_run(request->scope.campaign, KIND_PRIMARY, e) < 0)
		return -1;
	remove_campaign(request->scope.campaign, json_bool(request->params, "dry_run"), request_caller(request, NULL));
	return 0;
}

static int handle_prune(struct request *request, struct err *e)
{
	prune_campaigns(request->params, request_caller(request, NULL));
	return 0;
}

const struct method EDIT_METHODS[] = {
	{ .name = "note", .handle = handle_note, .flags = WRITES },
	{ .name = "notes", .handle = handle_notes },
	{ .name = "correct", .handle = handle_correct, .flags = WRITES },
	{ .name = "invalidate", .handle = handle_invalidate, .flags = WRITES },
	{ .name = "import", .handle = handle_import, .flags = WRITES },
	{ .name = "remove", .handle = handle_remove, .flags = WRITES | NEEDS_JUDGEMENT },
	{ .name = "prune", .handle = handle_prune, .flags = FREES_SPACE | NEEDS_JUDGEMENT },
	{ 0 },
};
