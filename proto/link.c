#include "proto/link.h"

#include <unistd.h>

#include "common/fs.h"
#include "proto/limits.h"

/* A request of usual size is never refused for what other clients hold. */
enum { SMALL_LINE = 64 << 10, PIECE_BYTES = 256 << 10 };

struct parcel {
	struct parcel *next;
	struct buf before;
	int fd;
	off_t sent;
};

static size_t total_buffered;

static bool account(struct link *link)
{
	size_t held = link->shares_budget && !link->closed ? lines_pending(&link->incoming) : 0;

	total_buffered += held - link->budget_used;
	link->budget_used = held;
	return held <= SMALL_LINE || total_buffered <= MAX_BUFFERED_REQUEST_BYTES;
}

struct link *link_new(uv_loop_t *loop, bool duplex, size_t line_limit, const struct link_handlers *handlers,
		      void *owner)
{
	struct link *link = xcalloc(1, sizeof *link);

	link->duplex = duplex;
	link->paused = true;
	link->open_handles = duplex ? 1 : 2;
	link->line_limit = line_limit;
	link->handlers = handlers;
	link->owner = owner;
	uv_pipe_init(loop, &link->in, 0);
	if (!duplex)
		uv_pipe_init(loop, &link->out, 0);
	link->in.data = link->out.data = link->write.data = link;
	return link;
}

static void end(struct link *link, bool line_too_long)
{
	link->at_end = true;
	uv_read_stop((uv_stream_t *)&link->in);
	link->handlers->ended(link->owner, line_too_long);
}

static void deliver(struct link *link)
{
	size_t length;
	char *line;

	if (link->delivering)
		return;
	link->delivering = true;
	while (!link->closed && !link->paused && !link->at_end && (line = lines_next(&link->incoming, &length))) {
		if (length > link->line_limit)
			end(link, true);
		else
			link->handlers->line(link->owner, line, length);
	}
	link->delivering = false;
	bool within_budget = account(link);

	if (!link->closed && !link->paused && !link->at_end &&
	    (!within_budget || lines_pending(&link->incoming) > link->line_limit)) {
		lines_drop(&link->incoming);
		account(link);
		end(link, true);
	}
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
	static char shared[65536];

	*buffer = uv_buf_init(shared, sizeof shared);
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer)
{
	struct link *link = stream->data;

	if (length < 0) {
		end(link, false);
		return;
	}
	lines_feed(&link->incoming, buffer->base, (size_t)length);
	deliver(link);
}

void link_resume(struct link *link)
{
	if (!link->paused || link->at_end)
		return;
	link->paused = false;
	uv_read_start((uv_stream_t *)&link->in, lend_buffer, on_read);
	deliver(link);
}

void link_pause(struct link *link)
{
	link->paused = true;
	uv_read_stop((uv_stream_t *)&link->in);
}

void link_send(struct link *link, const cJSON *message)
{
	json_print(&link->outgoing, message);
	buf_putc(&link->outgoing, '\n');
}

void link_send_file(struct link *link, int fd)
{
	struct parcel *parcel = xcalloc(1, sizeof *parcel);

	*parcel = (struct parcel){ .before = link->outgoing, .fd = fd };
	link->outgoing = (struct buf){ 0 };
	link->flushed = 0;
	LIST_APPEND(link->parcels, parcel);
}

static void close_file(uv_work_t *request)
{
	int fd = (int)(intptr_t)request->data;

	fs_empty_spool(fd);
	close(fd);
}

static void on_file_closed(uv_work_t *request, int status)
{
	free(request);
}

void link_close_file(uv_loop_t *loop, int fd)
{
	if (fd < 0)
		return;
	uv_work_t *request = xcalloc(1, sizeof *request);

	request->data = (void *)(intptr_t)fd; // NOLINT(performance-no-int-to-ptr)
	uv_queue_work(loop, request, close_file, on_file_closed);
}

static void drop_first_parcel(struct link *link)
{
	SCOPED(mem) struct parcel *parcel = link->parcels;

	link->parcels = parcel->next;
	buf_drop(&parcel->before);
	link_close_file(link->in.loop, parcel->fd);
}

static void take_from_parcel(struct link *link)
{
	static char piece[PIECE_BYTES];
	struct parcel *parcel = link->parcels;
	ssize_t length = pread(parcel->fd, piece, sizeof piece, parcel->sent);

	link->in_flight = parcel->before;
	parcel->before = (struct buf){ 0 };
	buf_add(&link->in_flight, piece, length > 0 ? (size_t)length : 0);
	parcel->sent += length;
	if (length < PIECE_BYTES)
		drop_first_parcel(link);
}

static void write_flushed(struct link *link);

static void on_written(uv_write_t *write, int status)
{
	struct link *link = write->data;

	link->writing = false;
	buf_drop(&link->in_flight);
	if (link->closed)
		return;
	if (status < 0 && link->duplex && (link->paused || link->at_end))
		end(link, false); /* otherwise the reading side finds out, after it has read what was said last */
	else if (link->flushed)
		write_flushed(link);
	else if (link->handlers->drained)
		link->handlers->drained(link->owner);
}

/* What was added after the last flush may rest on a commit that is still to come. */
static void take_flushed(struct link *link)
{
	link->in_flight = link->outgoing;
	link->outgoing = (struct buf){ 0 };
	if (link->flushed < link->in_flight.len)
		buf_add(&link->outgoing, link->in_flight.data + link->flushed, link->in_flight.len - link->flushed);
	buf_truncate(&link->in_flight, link->flushed);
	link->flushed = 0;
}

static void write_flushed(struct link *link)
{
	(link->parcels ? take_from_parcel : take_flushed)(link);
	uv_buf_t bytes = { .base = link->in_flight.data, .len = link->in_flight.len };

	link->writing =
		!uv_write(&link->write, (uv_stream_t *)(link->duplex ? &link->in : &link->out), &bytes, 1, on_written);
	if (!link->writing)
		buf_drop(&link->in_flight);
}

void link_flush(struct link *link)
{
	link->flushed = link->outgoing.len;
	if (!link->writing && link->flushed)
		write_flushed(link);
}

size_t link_unsent(const struct link *link)
{
	return link->outgoing.len + link->in_flight.len + (link->parcels ? PIECE_BYTES : 0);
}

static void on_closed(uv_handle_t *handle)
{
	struct link *link = handle->data;

	if (--link->open_handles)
		return;
	lines_drop(&link->incoming);
	buf_drop(&link->outgoing);
	buf_drop(&link->in_flight);
	while (link->parcels)
		drop_first_parcel(link);
	free(link);
}

void link_close(struct link **link)
{
	if (!*link)
		return;
	(*link)->closed = true;
	account(*link);
	uv_close((uv_handle_t *)&(*link)->in, on_closed);
	if (!(*link)->duplex)
		uv_close((uv_handle_t *)&(*link)->out, on_closed);
	*link = NULL;
}

cJSON *message_new(const char *type)
{
	cJSON *message = cJSON_CreateObject();

	json_set_str(message, "type", type);
	return message;
}
