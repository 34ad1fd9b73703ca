#include "daemon/control/methods.h"

#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "daemon/control/judging.h"
#include "daemon/control/known_secrets.h"
#include "daemon/control/scheduled_run.h"
#include "daemon/engine/run.h"
#include "daemon/engine/run_status.h"
#include "daemon/loop/masking.h"
#include "daemon/store/runs.h"
#include "daemon/store/view.h"
#include "proto/params.h"

enum { LONGEST_NAME = 200 };

/* `run` is submit, watch and wait, which the client does in turn. */
static const struct method METHODS[] = {
	{ "submit", handle_submit, METHOD_WRITES },
	{ "rerun", handle_rerun, METHOD_WRITES },
	{ "bisect", handle_bisect, METHOD_WRITES },
	{ "diagnose", handle_diagnose, METHOD_WRITES },
	{ "pause", handle_pause, METHOD_WRITES },
	{ "resume", handle_resume, METHOD_WRITES },
	{ "cancel", handle_cancel, METHOD_WRITES },
	{ "set", handle_set, METHOD_WRITES },
	{ "note", handle_note, METHOD_WRITES },
	{ "correct", handle_correct, METHOD_WRITES },
	{ "invalidate", handle_invalidate, METHOD_WRITES },
	{ "import", handle_import, METHOD_WRITES },
	{ "remove", handle_remove, METHOD_WRITES },
	{ "prune", handle_prune, METHOD_FREES_SPACE },
	{ .name = "wait", .handle = handle_wait },
	{ .name = "watch", .handle = handle_watch },
	{ .name = "log", .handle = handle_log },
	{ .name = "tail", .handle = handle_tail },
	{ .name = "stack", .handle = handle_stack },
	{ .name = "status", .handle = handle_status },
	{ .name = "list", .handle = handle_list },
	{ .name = "results", .handle = handle_results },
	{ .name = "show", .handle = handle_show },
	{ .name = "findings", .handle = handle_findings },
	{ .name = "env", .handle = handle_env },
	{ .name = "spec", .handle = handle_spec },
	{ .name = "compare", .handle = handle_compare },
	{ .name = "report", .handle = handle_report },
	{ .name = "export", .handle = handle_export },
	{ .name = "flaky", .handle = handle_flaky },
	{ .name = "publish", .handle = handle_publish },
	{ .name = "summary", .handle = handle_summary },
	{ .name = "notes", .handle = handle_notes },
	{ "series", handle_series, METHOD_FREES_SPACE },
	{ .name = "metrics", .handle = handle_metrics },
	{ .name = "gpus", .handle = handle_gpus },
	{ .name = "borrow", .handle = handle_borrow },
	{ .name = "schedule", .handle = handle_schedule },
	{ .name = "doctor", .handle = handle_doctor },
	{ "daemon", handle_daemon, METHOD_NEEDS_NO_STORE },
};

const struct method *method_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(METHODS); i++)
		if (str_equal(METHODS[i].name, name))
			return &METHODS[i];
	return NULL;
}

/* Of [ID] [SLOT|NODE], a single word that names no campaign, and is no number, is the second. */
static void take_lone_target(struct request *request)
{
	const char *word = json_str(request->params, "campaign");
	struct err ignored;

	if (!word || json_get(request->params, "target") || !word[strspn(word, "0123456789:")] ||
	    request_find(request, "campaign", false, &request->scope, &ignored) == 0)
		return;
	json_set_str(request->params, "target", word);
	json_remove(request->params, "campaign");
}

static int prepare(const struct method *method, struct request *request, struct err *e)
{
	const struct command *command = command_find(method->name);
	const char *cwd = json_str(request->params, "cwd");
	cJSON *normal = params_normalize(command, request->params, str_starts(cwd, "/") ? cwd : NULL, e);

	if (!normal)
		return -1;
	cJSON_Delete(request->params);
	request->params = normal;
	masking_learn_from_params(normal);
	if (params_check_required(command, normal, e) < 0 || refuse_masked_secrets(normal, e) < 0)
		return -1;
	if (method->access == METHOD_WRITES && loop.outage)
		return err_system(e, "%s", loop.outage);
	if (json_bool(normal, "all") || !command_find_argument(command, "campaign"))
		return 0;
	if (command_find_argument(command, "target"))
		take_lone_target(request);
	return request_find(request, "campaign", method->access == METHOD_WRITES, &request->scope, e);
}

/* The status, which shows the counts from before, and the log need not wait for it. */
static bool needs_stale_view(const struct request *request)
{
	struct scope scope;
	struct err ignored;

	if (is_choice("status|log|watch|tail|stack|pause|resume|cancel|set", request->method->name))
		return false;
	JSON_EACH(param, request->params)
		for (const cJSON *id = param->child ? param->child : param;
		     id && is_choice("a|b|into|baseline|more", param->string); id = param->child ? id->next : NULL)
			if (cJSON_IsString(id) && find_scope(id->valuestring, &scope, &ignored) == 0 &&
			    store_view_is_stale(loop.store, scope.campaign))
				return true;
	return store_view_is_stale(loop.store, request->scope.campaign);
}

static void handle(void *context);

static bool handle_again(struct request *request)
{
	request->is_answered = NULL;
	if (request->writes)
		loop_later(handle, request);
	else
		handle(request);
	return true;
}

static void handle(void *context)
{
	struct request *request = context;

	if (request->method->access != METHOD_NEEDS_NO_STORE &&
	    (needs_stale_view(request) || judging_holds_up(request))) {
		request_wait(request, handle_again);
		return;
	}
	mask_remarks(request->params);
	unmask_node_ids(request);
	request->method->handle(request);
}

static void call(void *context)
{
	struct request *request = context;
	struct err e;

	if (prepare(request->method, request, &e) < 0)
		request_fail(request, &e);
	else
		handle(request);
}

static bool call_when_committed(struct request *request)
{
	request->is_answered = NULL;
	call(request);
	return true;
}

/* What writes is done in a cycle. What reads sees only what is committed, and what its client has asked for before. */
void method_call(const struct method *method, struct request *request)
{
	request->method = method;
	request->writes = method->access == METHOD_WRITES || method->access == METHOD_FREES_SPACE;
	if (request->writes)
		loop_later(call, request);
	else if (method->access == METHOD_NEEDS_NO_STORE || loop_is_settled())
		call(request);
	else if (request->connection->pending > 1 || !loop_read_committed(call, request))
		request_wait(request, call_when_committed);
}

void request_environment(const struct request *request, struct strv *env)
{
	if (json_get(request->params, "environment"))
		json_to_strv(json_get(request->params, "environment"), env);
	else
		strv_extend(env, environ);
}

int request_baseline(const struct request *request, struct scope *baseline, struct err *e)
{
	*baseline = (struct scope){ 0 };
	return json_get(request->params, "baseline") ? request_find(request, "baseline", false, baseline, e) : 0;
}

cJSON *request_statuses(const struct request *request, const cJSON *more, struct err *e)
{
	SCOPED(json) cJSON *statuses = cJSON_CreateArray();
	struct scope scope = request->scope;

	for (const cJSON *next = json_first(more);; next = next->next) {
		cJSON *status = status_of(scope);

		json_set_int(status, "scope_run", scope.run);
		cJSON_AddItemToArray(statuses, status);
		if (!next)
			return json_steal(&statuses);
		if (find_scope(next->valuestring, &scope, e) < 0)
			return NULL;
	}
}

int check_campaign_name(const char *name, struct err *e)
{
	SCOPED(buf) struct buf printable = { 0 };
	long number;

	if (!name)
		return 0;
	text_add_printable(&printable, name, false);
	if (!*name || *name == '-' || !name[strspn(name, "0123456789")] || strchr(name, ':') ||
	    !str_equal(name, buf_str(&printable)) || strlen(name) > LONGEST_NAME)
		return err_input(
			e,
			"--name: '%.300s' will not do: a name is up to %d printable characters, is not a number, has no ':' "
			"and does not start with '-'",
			buf_str(&printable), LONGEST_NAME);
	if ((number = store_find_campaign(loop.store, name)))
		return err_input(e, "--name: '%s' is the name of campaign %ld: choose another, or use 'campaign rerun'",
				 name, number);
	return 0;
}

int check_no_live_run(long campaign, enum run_kind beside, struct err *e)
{
	SCOPED(json) cJSON *row = store_campaign(loop.store, campaign);

	if (!json_int(row, "runs", 0))
		return err_input(e, "campaign %ld has been removed", campaign);
	if (store_staged_run(loop.store, campaign) || store_view_is_stale(loop.store, campaign))
		return err_input(e, "the results of campaign %ld are just being changed: try again in a moment",
				 campaign);
	if (night_is_planned(campaign))
		return err_input(e, "campaign %ld has not begun yet: 'campaign cancel %ld' calls it off", campaign,
				 campaign);
	LIST_EACH(run, live_runs)
		if (run->scope.campaign == campaign && !run->parent &&
		    (beside == KIND_PRIMARY || (run_kind_counts(beside) && run_kind_counts(run->kind))))
			return err_input(
				e,
				"run %d of campaign %ld is still live (%s): let it finish, or use 'campaign cancel %ld:%d'",
				run->scope.run, campaign, run_state_name(run->standing.next), campaign, run->scope.run);
	return 0;
}
