/* pipe.h - libuv's streams. The daemon has one end of each; a simulated worker or client has the other. */
#pragma once

#include <uv.h>

#include "common/json.h"

struct pipe;

/* The callbacks of the simulated end. Each may be NULL. */
struct pipe_handlers {
	void (*written)(void *owner, const cJSON *message); /* Called as the daemon writes, before delivery. */
	void (*received)(void *owner, const cJSON *message);
	void (*ended)(void *owner);
};

/* Connects a simulated end to the daemon's `stream`. `name` labels its messages in the trace. */
struct pipe *pipe_attach(uv_stream_t *stream, const char *name, const struct pipe_handlers *handlers, void *owner);

/* Connects to the daemon's socket. Returns NULL if the daemon is not listening. */
struct pipe *pipe_connect(const char *name, const struct pipe_handlers *handlers, void *owner);

void pipe_send(struct pipe *pipe, const char *line);

/* While a pipe is held, what the daemon writes to it is not delivered. */
void pipe_hold(struct pipe *pipe, bool held);

/*
 * Makes a delayed write to `written` complete right after the daemon next reads from `read`, in the same turn of its
 * loop.
 */
void pipe_drain_with_read(struct pipe *written, struct pipe *read);

/* Closes the simulated end. None of its handlers is called again. */
void pipe_close(struct pipe *pipe);

/* Call this when the daemon has closed its end. */
void pipe_release(uv_stream_t *stream);

/* Closes the daemon's end of every pipe. Call this when its process has ended. */
void pipes_reset(void);

/* Sets the share of the daemon's writes that find the pipe full, and so complete late. */
void pipes_set_congestion(double share);
