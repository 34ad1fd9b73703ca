/* pipe.h - libuv's streams. The daemon has one end of each; a simulated worker or client has the other. */
#pragma once

#include <uv.h>

#include "common/json.h"

struct pipe;

/* Each may be NULL. */
struct pipe_handlers {
	void (*written)(void *owner, const cJSON *message); /* at the moment that the daemon writes it */
	void (*received)(void *owner, const cJSON *message);
	void (*ended)(void *owner);
};

/* `name` is for the trace. */
struct pipe *pipe_attach(uv_stream_t *stream, const char *name, const struct pipe_handlers *handlers, void *owner);

/* To the daemon's socket. NULL if it is not listening. */
struct pipe *pipe_connect(const char *name, const struct pipe_handlers *handlers, void *owner);

void pipe_send(struct pipe *pipe, const char *line);

/* While it is held, what the daemon writes waits in the pipe. */
void pipe_hold(struct pipe *pipe, bool held);

/* A late write to the one completes right after the daemon next reads the other, before its loop turns. */
void pipe_drain_with_read(struct pipe *written, struct pipe *read);

/* Closes our end: no handler is called again. */
void pipe_close(struct pipe *pipe);

/* The daemon has closed its end. */
void pipe_release(uv_stream_t *stream);

/* The daemon's process is gone. */
void pipes_reset(void);

/* The share of writes that find the pipe full, and so complete late. */
void pipes_set_congestion(double share);
