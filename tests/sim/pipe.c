#include "tests/sim/pipe.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/text.h"
#include "proto/lines.h"
#include "tests/sim/chance.h"
#include "tests/sim/loop.h"
#include "tests/sim/trace.h"

struct pipe {
	struct pipe *next;
	char name[24];
	uv_stream_t *stream; /* NULL until the daemon accepts it, and after the daemon closes it. */
	bool released, closed, held, read_posted;
	struct buf to_daemon;
	struct lines from_daemon;
	cJSON *undelivered;
	struct alarm delivery;
	uv_write_t **writes; /* The writes whose callbacks have not run yet. */
	size_t write_count;
	struct pipe *drains_too; /* A write to that pipe completes when this one is next read. */
	const struct pipe_handlers *handlers;
	void *owner;
};

static struct pipe *pipes, *accepting;
static uv_stream_t *listener;
static double congestion;

void pipes_set_congestion(double share)
{
	congestion = share;
}

static struct pipe *pipe_of(const uv_stream_t *stream)
{
	return stream->u.reserved[0];
}

static bool is_open(const uv_stream_t *stream)
{
	return stream && !uv_is_closing((const uv_handle_t *)stream);
}

struct pipe *pipe_attach(uv_stream_t *stream, const char *name, const struct pipe_handlers *handlers, void *owner)
{
	struct pipe *pipe = seed_alloc(sizeof *pipe);

	*pipe = (struct pipe){ .next = pipes,
			       .stream = stream,
			       .undelivered = cJSON_CreateArray(),
			       .handlers = handlers,
			       .owner = owner };
	str_copy(pipe->name, sizeof pipe->name, name);
	if (stream)
		stream->u.reserved[0] = pipe;
	pipes = pipe;
	return pipe;
}

static void deliver(void *owner)
{
	struct pipe *pipe = owner;

	while (!pipe->held && !pipe->closed && json_first(pipe->undelivered)) {
		SCOPED(json) cJSON *message = cJSON_DetachItemFromArray(pipe->undelivered, 0);

		if (pipe->handlers->received)
			pipe->handlers->received(pipe->owner, message);
	}
	if (pipe->released && !pipe->held && !pipe->closed) {
		pipe->closed = true;
		if (pipe->handlers->ended)
			pipe->handlers->ended(pipe->owner);
	}
}

static void deliver_soon(struct pipe *pipe)
{
	if (!alarm_is_set(&pipe->delivery))
		alarm_set(&pipe->delivery, chance_seconds(5e-5, 5e-3), deliver, pipe);
}

void pipe_hold(struct pipe *pipe, bool held)
{
	pipe->held = held;
	deliver_soon(pipe);
}

static void complete_write(struct pipe *pipe, int status)
{
	uv_write_t *write = pipe->writes[0];

	memmove(pipe->writes, pipe->writes + 1, --pipe->write_count * sizeof *pipe->writes);
	loop_add_pending(-1);
	if (write->cb)
		write->cb(write, status);
}

static void on_writable(void *owner)
{
	struct pipe *pipe = owner;

	if (pipe->write_count && is_open(pipe->stream))
		complete_write(pipe, pipe->writes[0]->error);
}

int uv_write(uv_write_t *write, uv_stream_t *stream, const uv_buf_t buffers[], unsigned count, uv_write_cb done)
{
	struct pipe *pipe = pipe_of(stream);

	if (!pipe || !is_open(stream))
		return UV_EBADF;
	write->cb = done;
	write->handle = stream;
	write->error = pipe->closed ? UV_EPIPE : 0;
	*ARRAY_PUSH(pipe->writes, pipe->write_count) = write;
	loop_add_pending(+1);
	loop_post(chance(congestion) ? chance_seconds(0.01, 0.4) : 0, on_writable, pipe);
	for (unsigned i = 0; i < count && !pipe->closed; i++)
		lines_feed(&pipe->from_daemon, buffers[i].base, buffers[i].len);
	for (const char *line; (line = lines_next(&pipe->from_daemon, NULL));) {
		cJSON *message = json_parse(line);

		trace("%s < %s", pipe->name, line);
		if (!message)
			violation("the daemon wrote a line that is not JSON to %s", pipe->name);
		if (pipe->handlers->written)
			pipe->handlers->written(pipe->owner, message);
		cJSON_AddItemToArray(pipe->undelivered, message);
	}
	deliver_soon(pipe);
	return 0;
}

static void on_readable(void *owner);

static void offer_to_daemon(struct pipe *pipe)
{
	if (pipe->read_posted || !pipe->stream || !(pipe->to_daemon.len || pipe->closed))
		return;
	pipe->read_posted = true;
	loop_post(chance_seconds(5e-5, 5e-3), on_readable, pipe);
}

static void on_readable(void *owner)
{
	struct pipe *pipe = owner;
	uv_stream_t *stream = pipe->stream;
	size_t length = pipe->to_daemon.len;
	uv_buf_t buffer;

	pipe->read_posted = false;
	if (!stream || !uv_is_active((uv_handle_t *)stream))
		return;
	stream->alloc_cb((uv_handle_t *)stream, 65536, &buffer);
	if (!length) {
		uv_read_stop(stream);
		stream->read_cb(stream, UV_EOF, &buffer);
		return;
	}
	length = length < buffer.len ? length : buffer.len;
	if (chance(0.05))
		length = (size_t)chance_int(1, (int)length);
	memcpy(buffer.base, pipe->to_daemon.data, length);
	buf_consume(&pipe->to_daemon, length);
	offer_to_daemon(pipe);
	stream->read_cb(stream, (ssize_t)length, &buffer);
	if (pipe->drains_too)
		on_writable(pipe->drains_too);
	pipe->drains_too = NULL;
}

void pipe_send(struct pipe *pipe, const char *line)
{
	if (pipe->closed || pipe->released)
		return;
	trace("%s > %s", pipe->name, line);
	buf_puts(&pipe->to_daemon, line);
	buf_putc(&pipe->to_daemon, '\n');
	offer_to_daemon(pipe);
}

void pipe_drain_with_read(struct pipe *written, struct pipe *read)
{
	read->drains_too = written;
}

void pipe_close(struct pipe *pipe)
{
	pipe->closed = true;
	offer_to_daemon(pipe);
}

static void release(struct pipe *pipe)
{
	pipe->stream = NULL;
	pipe->released = true;
	LIST_UNLINK(pipes, pipe);
	deliver_soon(pipe);
}

void pipe_release(uv_stream_t *stream)
{
	struct pipe *pipe = pipe_of(stream);

	if (stream == listener)
		listener = NULL;
	while (pipe && pipe->write_count)
		complete_write(pipe, UV_ECANCELED);
	if (pipe)
		release(pipe);
}

void pipes_reset(void)
{
	listener = NULL;
	while (pipes)
		release(pipes);
}

static void on_connection(void *owner)
{
	accepting = owner;
	if (is_open(listener))
		listener->connection_cb(listener, 0);
	else
		release(accepting);
}

struct pipe *pipe_connect(const char *name, const struct pipe_handlers *handlers, void *owner)
{
	if (!is_open(listener))
		return NULL;
	struct pipe *pipe = pipe_attach(NULL, name, handlers, owner);

	loop_post(0, on_connection, pipe);
	return pipe;
}

int uv_pipe_init(uv_loop_t *loop, uv_pipe_t *handle, int ipc)
{
	loop_init_handle((uv_handle_t *)handle, UV_NAMED_PIPE);
	handle->u.reserved[0] = NULL;
	return 0;
}

int uv_pipe_open(uv_pipe_t *handle, uv_file fd)
{
	return close(fd);
}

int uv_listen(uv_stream_t *stream, int backlog, uv_connection_cb connected)
{
	listener = stream;
	listener->connection_cb = connected;
	loop_set_active((uv_handle_t *)stream, true);
	return 0;
}

int uv_accept(uv_stream_t *server, uv_stream_t *client)
{
	accepting->stream = client;
	client->u.reserved[0] = accepting;
	return 0;
}

/*
 * The daemon asks the kernel which user is at the other end of a connection, and whether that end has hung up. So it
 * gets one of two real sockets: a connected one, or one whose other end is closed.
 */
int uv_fileno(const uv_handle_t *handle, uv_os_fd_t *fd)
{
	static int connected[2], hung_up[2];

	if (!connected[0]) {
		if (socketpair(AF_UNIX, SOCK_STREAM, 0, connected) < 0 ||
		    socketpair(AF_UNIX, SOCK_STREAM, 0, hung_up) < 0)
			abort();
		close(hung_up[1]);
	}
	*fd = pipe_of((const uv_stream_t *)handle)->closed ? hung_up[0] : connected[0];
	return 0;
}

int uv_read_start(uv_stream_t *stream, uv_alloc_cb allocate, uv_read_cb read)
{
	if (!is_open(stream) || !pipe_of(stream))
		return UV_EINVAL;
	stream->alloc_cb = allocate;
	stream->read_cb = read;
	loop_set_active((uv_handle_t *)stream, true);
	offer_to_daemon(pipe_of(stream));
	return 0;
}

int uv_read_stop(uv_stream_t *stream)
{
	loop_set_active((uv_handle_t *)stream, false);
	return 0;
}

uv_buf_t uv_buf_init(char *base, unsigned length)
{
	return (uv_buf_t){ .base = base, .len = length };
}
