/*
 * link.h - sends and receives lines of text over libuv pipes.
 *
 * What is sent waits in `outgoing` until link_flush. After link_close no handler is called again, and the link frees
 * itself. A handler may close its own link.
 */
#pragma once

#include <uv.h>

#include "common/json.h"
#include "proto/lines.h"

struct link_handlers {
	void (*line)(void *owner, char *line, size_t length);
	void (*ended)(void *owner, bool line_too_long);
	void (*drained)(void *owner); /* optional: everything flushed so far is written */
};

struct link {
	uv_pipe_t in, out; /* `out` is used only if the link is not duplex */
	bool duplex, writing, paused, delivering, closed, at_end;
	bool shares_budget; /* its unfinished line counts towards MAX_BUFFERED_REQUEST_BYTES */
	size_t budget_used;
	int open_handles;
	size_t line_limit;
	struct lines incoming;
	struct buf outgoing, in_flight;
	size_t flushed;            /* The bytes of `outgoing` that are flushed, and wait for the write in flight. */
	struct queued_file *files; /* These are sent before `outgoing`. */
	uv_write_t write;
	const struct link_handlers *handlers;
	void *owner;
};

/* The caller connects the pipes (uv_pipe_open, uv_accept, uv_spawn), then calls link_resume. */
struct link *link_new(uv_loop_t *loop, bool duplex, size_t line_limit, const struct link_handlers *handlers,
		      void *owner);
void link_resume(struct link *link);
void link_pause(struct link *link);

/* Takes what has already arrived on a resumed socket, which libuv would do only in its next iteration. */
void link_read_now(struct link *link);

void link_send(struct link *link, const cJSON *message);

/* Sends the file from its start, a piece at a time, and closes it. The caller must send something after it. */
void link_send_file(struct link *link, int fd);

/* Closes a deleted file on a thread, since freeing a large one takes long. `fd` may be -1. */
void link_close_file(uv_loop_t *loop, int fd);

void link_flush(struct link *link);
size_t link_unsent(const struct link *link);
void link_close(struct link **link);

/* A new object with this "type", for a plugin or a keeper. */
cJSON *message_new(const char *type);

/* Writes the object as one line to a blocking descriptor, and frees it. */
void message_write(int fd, cJSON *message);
