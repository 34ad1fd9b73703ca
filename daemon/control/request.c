#include "daemon/control/request.h"

#include <string.h>

#include "common/text.h"
#include "daemon/control/crash_reply.h"
#include "daemon/engine/run.h"
#include "daemon/loop/masking.h"
#include "daemon/store/journal.h"
#include "daemon/store/runs.h"
#include "daemon/worker/task.h"
#include "proto/rpc.h"

static struct request *requests;
static long finished_count;

struct request *request_new(struct connection *connection, cJSON *id, cJSON *params)
{
	struct request *request = xcalloc(1, sizeof *request);

	*request = (struct request){ .next = requests, .connection = connection, .id = id, .params = params };
	if (connection)
		connection->pending++;
	return requests = request;
}

struct request *request_of_our_own(struct scope scope, void *context, void (*refused)(void *context, const char *why),
				   void (*ended)(void *context))
{
	struct request *request = request_new(NULL, NULL, cJSON_CreateObject());

	request->scope = scope;
	request->context = context;
	request->refused = refused;
	request->drop_context = ended;
	return request;
}

static void finish(struct request *request)
{
	LIST_UNLINK(requests, request);
	finished_count++;
	if (request->drop_context)
		request->drop_context(request->context);
	if (request->connection) {
		request->connection->pending--;
		connection_settle(request->connection);
	}
	free(request->reply);
	cJSON_Delete(request->id);
	cJSON_Delete(request->params);
	free(request);
}

static void reject(struct request *request, int code, const char *message)
{
	SCOPED(str) char *masked = masked_copy(message);

	if (request->connection && request->id)
		rpc_write_error(&request->connection->link->outgoing, request->id, code, masked);
	if (request->refused)
		request->refused(request->context, message);
	finish(request);
}

void request_fail(struct request *request, const struct err *e)
{
	reject(request, e->kind == ERR_INPUT ? RPC_BAD_INPUT : RPC_SYSTEM, e->msg);
}

void request_refuse(struct request *request, const char *format, ...)
{
	char message[2048];

	FORMAT_INTO(message, format);
	reject(request, RPC_BAD_INPUT, message);
}

static void send_result(struct request *request, const char *json)
{
	SCOPED(buf) struct buf masked = { 0 };

	buf_puts(&masked, json);
	mask_json(&masked);
	if (request->connection && request->id)
		rpc_write_result(&request->connection->link->outgoing, request->id, masked.data);
	finish(request);
}

void request_reply_masked(struct request *request, int file)
{
	struct link *link = request->connection && request->id ? request->connection->link : NULL;

	if (link) {
		rpc_begin_result(&link->outgoing, request->id);
		link_send_file(link, file);
		buf_puts(&link->outgoing, RPC_END);
	} else {
		link_close_file(loop.uv, file);
	}
	finish(request);
}

static bool send_kept_reply(struct request *request)
{
	send_result(request, request->reply);
	return true;
}

void request_reply_text(struct request *request, const char *json)
{
	if (store_is_dirty(loop.store)) {
		request->reply = xstrdup(json);
		request_wait(request, send_kept_reply);
	} else {
		send_result(request, json);
	}
}

void request_reply(struct request *request, cJSON *result)
{
	SCOPED(str) char *text = json_text(result);

	cJSON_Delete(result);
	request_reply_text(request, str_or(text, "null"));
}

void request_wait(struct request *request, bool (*is_answered)(struct request *request))
{
	if (!request->connection) {
		finish(request);
		return;
	}
	request->is_answered = is_answered;
	request->awaits_commit = request->writes;
	request->outages = loop.outages;
	if (request->writes)
		loop_commit_soon();
	loop_poke();
}

/* An answer may close a connection and so end other requests: each visit starts from the head again. */
static void visit_waiting(void (*visit)(struct request *request))
{
	static unsigned round;

	round++;
	for (struct request *request = requests; request;) {
		if (!request->is_answered || request->visited == round) {
			request = request->next;
			continue;
		}
		struct request *next = request->next;
		long before = finished_count;

		request->visited = round;
		last_words_address(request->connection);
		visit(request);
		last_words_address(NULL);
		request = finished_count == before ? next : requests;
	}
}

static void recheck(struct request *request)
{
	bool (*is_answered)(struct request * request) = request->is_answered;
	bool was_undone = request->awaits_commit && request->outages != loop.outages;

	request->awaits_commit = false;
	if (!request->connection)
		finish(request);
	else if (was_undone)
		reject(request, RPC_SYSTEM, str_or(loop.outage, "the store could not be written: ask again"));
	else
		is_answered(request);
}

void requests_recheck(void)
{
	visit_waiting(recheck);
}

void request_dismiss(struct request *request)
{
	reject(request, RPC_STOPPING, "the daemon is stopping");
}

void requests_dismiss(void)
{
	visit_waiting(request_dismiss);
}

void requests_orphan(const struct connection *connection)
{
	LIST_EACH(request, requests) {
		if (request->connection != connection)
			continue;
		request->connection = NULL;
		if (request->helper)
			task_cancel(request->helper);
	}
	loop_poke();
}

static int find_default(bool changes_it, struct scope *scope, struct err *e)
{
	SCOPED(buf) struct buf live = { 0 };
	const struct run *chosen = NULL;
	int campaigns = 0;

	LIST_EACH(run, live_runs) {
		if (run == run_find((struct scope){ run->scope.campaign, LATEST_VIEW })) {
			buf_printf(&live, "%s%ld", live.len ? ", " : "", run->scope.campaign);
			campaigns++;
		}
		if (!chosen || (run->allocations && !chosen->allocations) ||
		    (!run->allocations == !chosen->allocations && run->created > chosen->created))
			chosen = run;
	}
	if (changes_it && campaigns > 1)
		return err_input(e, "several campaigns are live (%.500s): say which", live.data);
	*scope = (struct scope){ chosen ? chosen->scope.campaign : store_newest_campaign(loop.store), LATEST_VIEW };
	return scope->campaign ? 0 : err_input(e, "there is no campaign yet: start one with 'campaign submit'");
}

int request_find(const struct request *request, const char *key, bool changes_it, struct scope *scope, struct err *e)
{
	const char *given = json_str(request->params, key);

	return given ? find_scope(given, scope, e) : find_default(changes_it, scope, e);
}

int find_scope(const char *given, struct scope *scope, struct err *e)
{
	SCOPED(str) char *name = xstrndup(given, strcspn(given, ":"));
	const char *colon = strchr(given, ':');
	long number = LATEST_VIEW;

	*scope = (struct scope){ store_find_campaign(loop.store, name), LATEST_VIEW };
	SCOPED(json) cJSON *campaign = store_campaign(loop.store, scope->campaign);
	long runs = json_int(campaign, "runs", 0);

	if (!runs)
		return err_input(e, "there is no campaign '%s': 'campaign list' shows those there are", name);
	if (colon && (!str_to_long(colon + 1, &number) || number < 1 || number > runs))
		return err_input(e, "campaign %s has no run '%s': it has %ld run%s", name, colon + 1, runs,
				 plural(runs));
	scope->run = (int)number;
	return 0;
}

long find_node(struct store *store, long campaign, const char *nodeid, struct err *e)
{
	long node = store_find_node(store, campaign, nodeid + (str_starts(nodeid, "./") ? 2 : 0));

	if (!node)
		err_format(e, ERR_INPUT,
			   "campaign %ld has no node '%.500s': 'campaign results %ld --regex RE' finds ids", campaign,
			   nodeid, campaign);
	return node;
}

long find_node_by_part(struct store *store, long campaign, const char *part, struct err *e)
{
	long node = find_node(store, campaign, part, e);
	SCOPED(json) cJSON *like = node ? NULL : store_nodes_like(store, campaign, part);
	SCOPED(buf) struct buf names = { 0 };
	const cJSON *first = json_first(like);

	if (!first)
		return node;
	if (!first->next || json_int(first, "ends", 0) > json_int(first->next, "ends", 0))
		return json_int(first, "id", 0);
	JSON_EACH(row, like)
		buf_printf(&names, "%s%.200s", names.len ? ", " : "", json_str(row, "nodeid"));
	err_format(e, ERR_INPUT, "several nodes have '%.200s' in their id, such as %s", part, names.data);
	return 0;
}
