#include "proto/link.h"

#include <sys/socket.h>
#include <unistd.h>

#include "common/fs.h"
#include "proto/limits.h"

/* A line of up to SMALL_LINE is never refused, however much other clients have buffered. */
enum { SMALL_LINE = 64 << 10, PIECE_BYTES = 256 << 10 };

struct queued_file {
	struct queued_file *next;
	struct buf before; /* the text to send ahead of it */
	int fd;
	off_t sent;
};

static size_t total_buffered;

/* Counts the link's unfinished line towards the total of all clients. Returns false if the link must be cut off. */
static bool update_budget(struct link *link)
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
	bool within_budget = update_budget(link);

	if (!link->closed && !link->paused && !link->at_end &&
	    (!within_budget || lines_pending(&link->incoming) > link->line_limit)) {
		lines_drop(&link->incoming);
		update_budget(link);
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

void link_read_now(struct link *link)
{
	char bytes[4096];
	int fd = -1;

	uv_fileno((uv_handle_t *)&link->in, &fd);
	ssize_t length = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT);

	if (length > 0)
		on_read((uv_stream_t *)&link->in, length, &(uv_buf_t){ .base = bytes });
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
	struct queued_file *file = xcalloc(1, sizeof *file);

	*file = (struct queued_file){ .before = link->outgoing, .fd = fd };
	link->outgoing = (struct buf){ 0 };
	link->flushed = 0;
	LIST_APPEND(link->files, file);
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

static void drop_first_file(struct link *link)
{
	SCOPED(mem) struct queued_file *file = link->files;

	link->files = file->next;
	buf_drop(&file->before);
	link_close_file(link->in.loop, file->fd);
}

static void take_from_file(struct link *link)
{
	static char piece[PIECE_BYTES];
	struct queued_file *file = link->files;
	ssize_t length = pread(file->fd, piece, sizeof piece, file->sent);

	link->in_flight = file->before;
	file->before = (struct buf){ 0 };
	buf_add(&link->in_flight, piece, length > 0 ? (size_t)length : 0);
	file->sent += length;
	if (length < PIECE_BYTES)
		drop_first_file(link);
}

static void write_flushed(struct link *link);

static void on_written(uv_write_t *write, int status)
{
	struct link *link = write->data;

	link->writing = false;
	buf_drop(&link->in_flight);
	if (link->closed)
		return;
	/* A link that is still reading learns of the error that way, after it has read the peer's last lines. */
	if (status < 0 && link->duplex && (link->paused || link->at_end))
		end(link, false);
	else if (link->flushed)
		write_flushed(link);
	else if (link->handlers->drained)
		link->handlers->drained(link->owner);
}

/* Text that was added after the last flush stays behind, since it may report something that is not yet committed. */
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
	if (link->files)
		take_from_file(link);
	else
		take_flushed(link);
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
	return link->outgoing.len + link->in_flight.len + (link->files ? PIECE_BYTES : 0);
}

static void on_closed(uv_handle_t *handle)
{
	struct link *link = handle->data;

	if (--link->open_handles)
		return;
	lines_drop(&link->incoming);
	buf_drop(&link->outgoing);
	buf_drop(&link->in_flight);
	while (link->files)
		drop_first_file(link);
	free(link);
}

void link_close(struct link **link)
{
	if (!*link)
		return;
	(*link)->closed = true;
	update_budget(*link);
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

void message_write(int fd, cJSON *message)
{
	SCOPED(buf) struct buf line = { 0 };

	json_print(&line, message);
	buf_putc(&line, '\n');
	fd_write_all(fd, line.data, line.len);
	cJSON_Delete(message);
}
