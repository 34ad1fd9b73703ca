#include "daemon/control/server.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/text.h"
#include "daemon/control/crash_reply.h"
#include "daemon/control/methods.h"
#include "proto/limits.h"
#include "proto/rpc.h"

/* A client that asks faster than it reads is not listened to for a while. */
enum { MOST_PENDING = 8, MOST_UNSENT = 256 << 10, DESCRIPTORS_FOR_RUNS = 24 };

static uv_pipe_t listener;
static struct connection *connections;
static size_t connection_count;

static void on_closed_later(uv_handle_t *handle)
{
	free(handle->data);
}

static void disconnect(struct connection *connection)
{
	if (!connection->link)
		return;
	requests_orphan(connection);
	link_close(&connection->link);
	LIST_UNLINK(connections, connection);
	connection_count--;
	uv_close((uv_handle_t *)&connection->resume, on_closed_later);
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
		disconnect(connection);
	else if (connection->pending >= MOST_PENDING || link_unsent(connection->link) > MOST_UNSENT)
		link_pause(connection->link);
	else if (connection->link->paused)
		uv_timer_start(&connection->resume, on_resume, 0, 0); /* not from inside a handler */
}

static void send_error(struct connection *connection, const cJSON *id, int code, const char *message)
{
	rpc_write_error(&connection->link->outgoing, id, code, message);
	connection_settle(connection);
}

static void take_request(struct connection *connection, const char *line, size_t length)
{
	SCOPED(rpc_request) struct rpc_request message = { 0 };
	struct err e;

	if (!length)
		return;
	int code = rpc_parse_request(line, length, &message, &e);
	const struct method *method = code ? NULL : method_find(message.method);

	if (!code && !method) {
		code = RPC_NO_METHOD;
		err_format(&e, ERR_INPUT, "this daemon has no method '%.100s'", message.method);
	} else if (!code && loop.stopping && !str_equal(message.method, "daemon")) {
		code = RPC_STOPPING;
		err_format(&e, ERR_SYSTEM, "the daemon is stopping");
	}
	if (code) {
		if (message.id || !message.method)
			send_error(connection, message.id, code, e.msg);
		return;
	}
	method_call(method, request_new(connection, json_steal(&message.id), json_steal(&message.params)));
	connection_settle(connection);
}

static void on_line(void *connection, char *line, size_t length)
{
	last_words_address(connection);
	take_request(connection, line, length);
	last_words_address(NULL);
}

static bool has_hung_up(const struct connection *connection)
{
	struct pollfd peer = { .fd = -1 };

	uv_fileno((const uv_handle_t *)&connection->link->in, &peer.fd);
	return poll(&peer, 1, 0) > 0;
}

/* A client that has only shut its writing side, as `echo | nc` does, still gets its answers. */
static void on_ended(void *owner, bool line_too_long)
{
	struct connection *connection = owner;

	connection->input_ended = true;
	loop_poke(); /* a loan may end with it */
	if (has_hung_up(connection))
		disconnect(connection);
	else if (line_too_long)
		send_error(
			connection, NULL, RPC_INVALID_REQUEST,
			"the request is longer than the limit of 16 MiB, or the daemon holds too many unfinished ones");
	else
		connection_settle(connection);
}

static void on_drained(void *owner)
{
	struct connection *connection = owner;

	if (connection->pending)
		loop_poke(); /* a watcher can take more */
	connection_settle(connection);
}

static const char *refusal_for(const struct connection *connection)
{
	struct ucred peer;
	socklen_t size = sizeof peer;
	struct rlimit files;
	int fd = -1;

	uv_fileno((const uv_handle_t *)&connection->link->in, &fd);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || (peer.uid != geteuid() && peer.uid != 0))
		return "this daemon belongs to another user: use a CAMPAIGN_HOME of your own";
	/* A new descriptor is the lowest that is free. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0 && (rlim_t)fd + DESCRIPTORS_FOR_RUNS >= files.rlim_cur)
		return "the daemon has too few file descriptors left for another client: end some, or raise its limit (ulimit -n)";
	return connection_count > MAX_CLIENTS ? "the daemon has reached its limit of 4096 clients" : NULL;
}

static void on_connection(uv_stream_t *server, int status)
{
	static const struct link_handlers handlers = { .line = on_line, .ended = on_ended, .drained = on_drained };

	if (status < 0)
		return;
	struct connection *connection = xcalloc(1, sizeof *connection);

	connection->link = link_new(loop.uv, true, MAX_REQUEST_BYTES, &handlers, connection);
	connection->link->shares_budget = true;
	uv_timer_init(loop.uv, &connection->resume);
	connection->resume.data = connection;
	connection->next = connections;
	connections = connection;
	connection_count++;
	if (uv_accept(server, (uv_stream_t *)&connection->link->in) < 0) {
		disconnect(connection);
		return;
	}
	const char *refusal = refusal_for(connection);

	connection->input_ended = connection->link->at_end = refusal;
	if (refusal)
		send_error(connection, NULL, RPC_SYSTEM, refusal);
	else
		link_resume(connection->link);
}

void server_start(int fd)
{
	uv_pipe_init(loop.uv, &listener, 0);
	uv_pipe_open(&listener, fd);
	uv_listen((uv_stream_t *)&listener, SOMAXCONN, on_connection);
}

void server_stop_listening(void)
{
	requests_dismiss();
	if (!uv_is_closing((uv_handle_t *)&listener))
		uv_close((uv_handle_t *)&listener, NULL);
}

void server_close(void)
{
	server_stop_listening();
	while (connections)
		disconnect(connections);
}
