#include "daemon/control/request.h"

#include <unistd.h>

#include "daemon/control/crash_reply.h"
#include "daemon/loop/masking.h"
#include "daemon/worker/task.h"
#include "proto/rpc.h"

enum { MOST_PENDING = 8, MOST_UNSENT = 256 << 10 };

static struct connection *connections;
size_t connection_count;
static struct request *requests;
static long finished_count;

struct connection *connection_new(const struct link_handlers *handlers)
{
	struct connection *connection = NEW(struct connection, .next = connections);

	connection->link = link_new(loop.uv, true, MAX_REQUEST_BYTES, handlers, connection);
	connection->link->shares_budget = true;
	uv_timer_init(loop.uv, &connection->resume);
	connection->resume.data = connection;
	connections = connection;
	connection_count++;
	return connection;
}

int connection_fd(const struct connection *connection)
{
	int fd = -1;

	if (connection)
		uv_fileno((const uv_handle_t *)&connection->link->in, &fd);
	return fd;
}

static void on_closed(uv_handle_t *timer)
{
	free(timer->data);
}

void connection_close(struct connection *connection)
{
	if (!connection->link)
		return;
	LIST_EACH(request, requests) {
		if (request->connection != connection)
			continue;
		request->connection = NULL;
		request->client.has_left = true;
		if (request->client.helper)
			task_cancel(request->client.helper);
	}
	loop_poke();
	link_close(&connection->link);
	LIST_UNLINK(connections, connection);
	connection_count--;
	uv_close((uv_handle_t *)&connection->resume, on_closed);
}

void connections_close(void)
{
	while (connections)
		connection_close(connections);
}

static void on_resume(uv_timer_t *timer)
{
	struct connection *connection = timer->data;

	link_resume(connection->link);
}

void connection_settle(struct connection *connection)
{
	if (!connection->link)
		return;
	link_flush(connection->link);
	if (connection->input_ended && !connection->pending && !link_unsent(connection->link))
		connection_close(connection);
	else if (connection->pending >= MOST_PENDING || link_unsent(connection->link) > MOST_UNSENT)
		link_pause(connection->link);
	else if (connection->link->paused)
		uv_timer_start(&connection->resume, on_resume, 0, 0); /* We may be inside a handler now. */
}

struct request *request_new(struct connection *connection, cJSON *id, cJSON *params)
{
	connection->pending++;
	requests = NEW(struct request, .next = requests, .connection = connection, .id = id, .params = params);
	return requests;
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
	cJSON_Delete(request->answer);
	cJSON_Delete(request->id);
	cJSON_Delete(request->params);
	free(request);
}

static void reject(struct request *request, int code, const char *message)
{
	SCOPED(str) char *masked = masked_copy(message);

	if (request->connection && request->id)
		rpc_write_error(&request->connection->link->outgoing, request->id, code, masked);
	finish(request);
}

static void dismiss(struct request *request)
{
	reject(request, RPC_STOPPING, "the daemon is stopping");
}

static int send_answer(struct request *request, struct err *e)
{
	SCOPED(buf) struct buf text = { 0 };

	if (request->answer)
		json_print(&text, request->answer);
	mask_json(&text);
	if (request->connection && request->id)
		rpc_write_result(&request->connection->link->outgoing, request->id, str_or(text.data, "null"));
	finish(request);
	return 0;
}

int request_reply(struct request *request, cJSON *result)
{
	cJSON_Delete(request->answer);
	request->answer = result;
	return store_is_dirty(loop.store) ? request_wait(request, send_answer) : send_answer(request, NULL);
}

void request_finish(void *request, cJSON *result, const struct err *failure)
{
	if (failure)
		reject(request, failure->kind == ERR_INPUT ? RPC_BAD_INPUT : RPC_SYSTEM, failure->msg);
	else
		request_reply(request, result);
}

void request_run(struct request *request, request_step *step)
{
	struct err e;

	if (step(request, &e) < 0)
		request_finish(request, NULL, &e);
}

static void take_step(void *context)
{
	struct request *request = context;

	request_run(request, request->step);
}

int request_later(struct request *request, request_step *step)
{
	request->is_waiting = false;
	request->step = step;
	loop_later(take_step, request);
	return 0;
}

int request_wait(struct request *request, request_step *step)
{
	if (!request->connection) {
		finish(request);
		return 0;
	}
	request->step = step;
	request->is_waiting = true;
	request->awaits_commit = request->writes;
	request->outages = loop.outages;
	if (request->writes)
		loop_commit_soon();
	loop_poke();
	return 0;
}

static void on_service_done(void *owner, cJSON *answer, const struct err *failure)
{
	struct request *request = owner;

	if (failure || !request->step) {
		request_finish(request, answer, failure);
	} else {
		request->answer = answer;
		request_wait(request, request->step);
	}
}

struct caller request_caller(struct request *request, request_step *next)
{
	request->step = next;
	return (struct caller){ .done = on_service_done, .owner = request, .client = &request->client };
}

static void send_file(void *owner, int file)
{
	struct request *request = owner;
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

static void on_query_failed(void *request, cJSON *unused, const struct err *failure)
{
	if (loop.stopping)
		dismiss(request);
	else
		request_finish(request, NULL, failure);
}

int request_query(struct request *request, query_function *function, cJSON *status)
{
	struct query_input input = {
		.params = request->params, .status = status, .scope = request->scope, .other = request->other
	};
	struct caller caller = { .done = on_query_failed, .owner = request, .client = &request->client };

	request->is_waiting = false;
	query_start(function, input, caller, send_file);
	cJSON_Delete(status);
	return 0;
}

void request_notify(const struct request *request, const char *method, const char *json)
{
	if (!request->connection)
		return;
	rpc_write_notification(&request->connection->link->outgoing, method, json);
	link_flush(request->connection->link);
}

void request_environment(const struct request *request, struct strv *env)
{
	if (json_get(request->params, "environment"))
		json_to_strv(json_get(request->params, "environment"), env);
	else
		strv_extend(env, environ);
}

int request_find_baseline(struct request *request, struct err *e)
{
	const char *baseline = json_str(request->params, "baseline");

	/* A file is left to the query, which reads it off the loop. */
	return !baseline || find_scope(baseline, false, &request->other, e) == 0 || *baseline == '/' ? 0 : -1;
}

/* An answer may close a connection and so end other requests, so after an answer we start from the head again. */
static void visit_waiting(void (*visit)(struct request *request))
{
	static unsigned round;

	round++;
	for (struct request *request = requests; request;) {
		if (!request->is_waiting || request->visited == round) {
			request = request->next;
			continue;
		}
		struct request *next = request->next;
		long before = finished_count;

		request->visited = round;
		crash_reply_set_client(connection_fd(request->connection));
		visit(request);
		crash_reply_set_client(-1);
		request = finished_count == before ? next : requests;
	}
}

static void recheck(struct request *request)
{
	bool was_undone = request->awaits_commit && request->outages != loop.outages;

	request->awaits_commit = false;
	if (!request->connection)
		finish(request);
	else if (was_undone)
		reject(request, RPC_SYSTEM, str_or(loop.outage, "the store could not be written: try again"));
	else
		take_step(request);
}

bool requests_are_pending(void)
{
	return requests;
}

void requests_recheck(void)
{
	visit_waiting(recheck);
}

void requests_dismiss(void)
{
	visit_waiting(dismiss);
}
