/* From a line that a client has sent to the call of its method. */
#include "common/secrets.h"
#include "daemon/control/methods.h"
#include "daemon/device/gpus.h"
#include "daemon/loop/masking.h"
#include "daemon/service/run_status.h"
#include "daemon/store/journal.h"
#include "daemon/store/view.h"
#include "proto/option_secrets.h"
#include "proto/params.h"
#include "proto/rpc.h"

static const struct method *find_method(const char *name)
{
	static const struct method *const tables[] = { RUN_METHODS,    FOLLOW_METHODS, INSPECT_METHODS, RESULT_METHODS,
						       EDIT_METHODS,   SERIES_METHODS, HOST_METHODS,    BORROW_METHODS,
						       BUNDLE_METHODS, PAGE_METHODS };

	for (size_t i = 0; i < ARRAY_LEN(tables); i++)
		for (const struct method *method = tables[i]; method->name; method++)
			if (str_equal(method->name, name))
				return method;
	return NULL;
}

static int refuse_mask(const char *where, struct err *e)
{
	return err_input(
		e,
		"%s has " SECRET_MASK
		" in place of a secret, as a spec or a report shows it: give the real value, on the command line or in the spec",
		where);
}

/* Fails if a command, an argument or a variable was copied from where its secret was masked. */
static int refuse_masked_secrets(const cJSON *params, struct err *e)
{
	JSON_EACH(option, params)
		if (option_has_masked_secret(option))
			return refuse_mask(option->string, e);
	JSON_EACH(assignment, option_value(params, OPT_env))
		if (text_has_masked_secret(assignment->valuestring))
			return refuse_mask(assignment->valuestring, e);
	return 0;
}

static void unmask(long campaign, cJSON *given)
{
	const char *text = cJSON_GetStringValue(given), *mask = text ? strstr(text, SECRET_MASK) : NULL;
	SCOPED(strv) struct strv nodeids = { 0 };

	if (!mask || store_find_node(loop.store, campaign, text))
		return;
	SCOPED(str) char *prefix = xstrndup(text, (size_t)(mask - text));

	store_nodeids_from(loop.store, campaign, prefix, &nodeids);
	STRV_EACH(nodeid, &nodeids) {
		SCOPED(str) char *masked = masked_copy(nodeid);

		if (str_equal(masked, text)) {
			cJSON_SetValuestring(given, nodeid);
			return;
		}
	}
}

/* Replaces each test id that the client has seen masked by the id that it stands for. */
static void unmask_test_ids(struct request *request)
{
	const struct command *command = command_of_method(request->method->name);

	JSON_EACH(param, request->params) {
		const struct option *argument = command_find_argument(command, param->string);
		const struct option *option = argument ? argument : command_find_option(command, param->string);

		if (!option || !(option->flags & NAMES_TEST_ID))
			continue;
		unmask(request->scope.campaign, param);
		JSON_EACH(item, param)
			unmask(request->scope.campaign, item);
	}
}

/* Of [ID] [SLOT|NODE], a single word that names no campaign, and is no number, is the second. */
static void take_lone_target(struct request *request)
{
	const char *word = json_str(request->params, "campaign");

	if (!word || json_get(request->params, "target") || !word[strspn(word, "0123456789:")] ||
	    find_scope(word, false, &request->scope, IGNORE_ERROR) == 0)
		return;
	json_set_str(request->params, "target", word);
	json_remove(request->params, "campaign");
}

/* Checks the params against the table of commands, and finds the campaign. */
static int prepare(struct request *request, struct err *e)
{
	const struct command *command = command_of_method(request->method->name);
	const char *cwd = json_str(request->params, "cwd");
	cJSON *normal = params_normalize(command, request->params, str_starts(cwd, "/") ? cwd : NULL, e);

	if (!normal)
		return -1;
	cJSON_Delete(request->params);
	request->params = normal;
	masking_learn_from_params(normal);
	if (params_check_required(command, normal, e) < 0 || refuse_masked_secrets(normal, e) < 0)
		return -1;
	if (request->method->flags & WRITES && loop.outage)
		return err_system(e, "%s", loop.outage);
	if (json_bool(normal, "all") || !command_find_argument(command, "campaign"))
		return 0;
	if (request->method->flags & NEEDS_NO_CAMPAIGN && !json_str(normal, "campaign"))
		return 0;
	if (command_find_argument(command, "target"))
		take_lone_target(request);
	return find_scope(json_str(normal, "campaign"), request->method->flags & WRITES, &request->scope, e);
}

static bool names_stale_view(const cJSON *id)
{
	struct scope scope;

	return cJSON_IsString(id) && find_scope(id->valuestring, false, &scope, IGNORE_ERROR) == 0 &&
	       store_view_is_stale(loop.store, scope.campaign);
}

static bool must_wait(const struct request *request)
{
	unsigned flags = request->method->flags;

	if (flags & NEEDS_JUDGEMENT && judging_is_behind(request->scope.campaign))
		return true;
	if (flags & (NEEDS_NO_STORE | NEEDS_NO_VIEW))
		return false;
	JSON_EACH(param, request->params)
		if (is_choice("a|b|into|baseline", param->string) && names_stale_view(param))
			return true;
	JSON_EACH(id, json_get(request->params, "more"))
		if (names_stale_view(id))
			return true;
	return store_view_is_stale(loop.store, request->scope.campaign);
}

static void on_scanned(void *context, const cJSON *present)
{
	struct request *request = context;

	request->gpus = present;
	request_run(request, request->method->handle);
}

static request_step handle;

static int handle_in_cycle(struct request *request, struct err *e)
{
	return request_later(request, handle);
}

static int handle(struct request *request, struct err *e)
{
	const struct method *method = request->method;

	if (must_wait(request))
		return request_wait(request, request->writes ? handle_in_cycle : handle);
	request->is_waiting = false;
	mask_remarks(request->params);
	unmask_test_ids(request);
	if (method->flags & NEEDS_SCAN) {
		gpus_scan(on_scanned, request);
		return 0;
	}
	if (method->handle)
		return method->handle(request, e);
	return request_query(request, method->query, method->flags & NEEDS_STATUS ? status_of(request->scope) : NULL);
}

static int call(struct request *request, struct err *e)
{
	return prepare(request, e) < 0 ? -1 : handle(request, e);
}

static void call_now(void *request)
{
	request_run(request, call);
}

/* A write is done in a cycle. A read sees only what is committed, which includes its client's earlier requests. */
static void schedule_call(struct request *request, const struct method *method)
{
	request->method = method;
	request->writes = method->flags & (WRITES | FREES_SPACE);
	if (request->writes)
		request_later(request, call);
	else if (method->flags & NEEDS_NO_STORE || loop_is_settled())
		call_now(request);
	else if (request->connection->pending > 1 || !loop_read_committed(call_now, request))
		request_wait(request, call);
}

void dispatch_request(struct connection *connection, const char *line, size_t length)
{
	SCOPED(rpc_request) struct rpc_request message = { 0 };
	struct err e;
	int code = rpc_parse_request(line, length, &message, &e);
	const struct method *method = code ? NULL : find_method(message.method);

	if (!code && !method) {
		code = RPC_NO_METHOD;
		err_format(&e, ERR_INPUT, "this daemon has no method '%.100s'", message.method);
	} else if (!code && loop.stopping && !(method->flags & NEEDS_NO_STORE)) {
		code = RPC_STOPPING;
		err_format(&e, ERR_SYSTEM, "the daemon is stopping");
	}
	if (!code)
		schedule_call(request_new(connection, json_steal(&message.id), json_steal(&message.params)), method);
	else if (message.id || !message.method)
		rpc_write_error(&connection->link->outgoing, message.id, code, e.msg);
	connection_settle(connection);
}
