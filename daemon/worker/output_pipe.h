/*
 * output_pipe.h - a pipe whose far end other processes open through /proc.
 *
 * Both ends stay open here, so the far end can be closed and opened again, and the end of a process is never
 * confused with the end of its output.
 */
#pragma once

#include <stdbool.h>
#include <uv.h>

struct output_pipe {
	int fd, far_fd;
	uv_poll_t poll;
	void (*ready)(void *owner);
	void *owner;
};

/* `inbound` means that this process reads. Running out of descriptors is fatal. */
struct output_pipe *output_pipe_open(uv_loop_t *loop, bool inbound, void (*ready)(void *owner), void *owner);

/* `events` is UV_READABLE, UV_WRITABLE or 0. */
void output_pipe_watch(struct output_pipe *output_pipe, int events);

/* Passes on what is in the pipe now, at most a pipeful, and returns its length. */
size_t output_pipe_drain(struct output_pipe *output_pipe, void (*sink)(void *context, const char *bytes, size_t length),
			 void *context);
void output_pipe_close(struct output_pipe *output_pipe);

/* A descriptor of an unnamed file with this text. */
int memory_file(const char *text);
int memory_file_of(const char *name, const void *bytes, size_t length);
