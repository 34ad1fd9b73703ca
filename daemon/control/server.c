#include "daemon/control/server.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/control/crash_reply.h"
#include "daemon/control/idle_stop.h"
#include "daemon/control/methods.h"
#include "proto/limits.h"
#include "proto/rpc.h"

enum { DESCRIPTORS_FOR_RUNS = 24 };

static uv_pipe_t listener;

static void send_error(struct connection *connection, int code, const char *message)
{
	rpc_write_error(&connection->link->outgoing, NULL, code, message);
	connection_settle(connection);
}

static void on_line(void *connection, char *line, size_t length)
{
	crash_reply_set_client(connection_fd(connection));
	if (length)
		dispatch_request(connection, line, length);
	crash_reply_set_client(-1);
}

/* A client that has only shut its writing side, as `echo | nc` does, still gets its answers. */
static void on_ended(void *owner, bool line_too_long)
{
	struct connection *connection = owner;
	struct pollfd hang_up = { .fd = connection_fd(connection) };

	connection->input_ended = true;
	loop_poke(); /* A loan may end with the input. */
	if (poll(&hang_up, 1, 0) > 0)
		connection_close(connection);
	else if (line_too_long)
		send_error(
			connection, RPC_INVALID_REQUEST,
			"the request is longer than the limit of 16 MiB, or the daemon holds too many unfinished ones");
	else
		connection_settle(connection);
}

static void on_drained(void *owner)
{
	struct connection *connection = owner;

	if (connection->pending)
		loop_poke(); /* A watcher can take more events now. */
	connection_settle(connection);
}

static const char *refusal_for(const struct connection *connection)
{
	struct ucred peer;
	socklen_t size = sizeof peer;
	struct rlimit files;
	int fd = connection_fd(connection);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || (peer.uid != geteuid() && peer.uid != 0))
		return "this daemon belongs to another user: use a CAMPAIGN_HOME of your own";
	/* A new descriptor is the lowest that is free, so its number tells how many are in use. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0 && (rlim_t)fd + DESCRIPTORS_FOR_RUNS >= files.rlim_cur)
		return "the daemon has too few file descriptors left for another client: end some, or raise its limit (ulimit -n)";
	return connection_count > MAX_CLIENTS ? "the daemon has reached its limit of 4096 clients" : NULL;
}

static void on_connection(uv_stream_t *server, int status)
{
	static const struct link_handlers handlers = { .line = on_line, .ended = on_ended, .drained = on_drained };

	if (status < 0)
		return;
	struct connection *connection = connection_new(&handlers);

	idle_stop_postpone();
	if (uv_accept(server, (uv_stream_t *)&connection->link->in) < 0) {
		connection_close(connection);
		return;
	}
	const char *refusal = refusal_for(connection);

	connection->input_ended = connection->link->at_end = refusal;
	if (refusal) {
		send_error(connection, RPC_SYSTEM, refusal);
		return;
	}
	link_resume(connection->link);
	/* A client that has waited for one cycle to be accepted should not wait for another to be read. */
	link_read_now(connection->link);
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
