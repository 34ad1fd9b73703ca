/*
 * output_pipe.h - pipes and memory files that other processes open through /proc.
 *
 * Both ends of a pipe stay open here. So a test may close its end and open it again, and the end of the output is never
 * mistaken for the end of the process.
 */
#pragma once

#include <uv.h>

#include "common/buf.h"
#include "common/timefmt.h"

struct output_pipe {
	int fd, far_fd;
	uv_poll_t poll;
	void (*ready)(void *owner);
	void *owner;
};

/* `inbound` means that this process reads. Running out of descriptors is fatal. */
struct output_pipe *output_pipe_open(uv_loop_t *loop, bool inbound, void (*ready)(void *owner), void *owner);

/* `events` is UV_READABLE, UV_WRITABLE or 0. */
void output_pipe_watch(struct output_pipe *pipe, int events);

/* Returns what is in the pipe now, without waiting for more. The caller drops it. */
struct buf output_pipe_read(struct output_pipe *pipe);
void output_pipe_close(struct output_pipe *pipe);

/* These return the descriptor of a new file in memory with these contents. */
int memory_file(const char *text);
int memory_file_of(const char *name, const void *bytes, size_t length);

/* The path by which another process can open one of our descriptors. It is empty for -1. */
struct short_text descriptor_path(int fd);
