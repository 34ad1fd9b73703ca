#include "daemon/worker/output_pipe.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/fs.h"

static _Noreturn void die(const char *what)
{
	perror(what);
	abort();
}

struct output_pipe *output_pipe_open(uv_loop_t *loop, bool inbound, void (*ready)(void *owner), void *owner)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		die("campaignd: pipe");
	struct output_pipe *pipe = NEW(struct output_pipe, .fd = ends[inbound ? 0 : 1], .far_fd = ends[inbound ? 1 : 0],
				       .ready = ready, .owner = owner);

	uv_poll_init(loop, &pipe->poll, pipe->fd);
	pipe->poll.data = pipe;
	return pipe;
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
	struct output_pipe *pipe = poll->data;

	pipe->ready(pipe->owner);
}

void output_pipe_watch(struct output_pipe *pipe, int events)
{
	if (events)
		uv_poll_start(&pipe->poll, events, on_ready);
	else
		uv_poll_stop(&pipe->poll);
}

struct buf output_pipe_read(struct output_pipe *pipe)
{
	struct buf all = { 0 };

	fd_read_waiting(pipe->fd, &all);
	return all;
}

static void on_closed(uv_handle_t *handle)
{
	struct output_pipe *pipe = handle->data;

	close(pipe->fd);
	close(pipe->far_fd);
	free(pipe);
}

void output_pipe_close(struct output_pipe *pipe)
{
	uv_close((uv_handle_t *)&pipe->poll, on_closed);
}

int memory_file_of(const char *name, const void *bytes, size_t length)
{
	int fd = memfd_create(name, MFD_CLOEXEC);

	if (fd < 0 || !fd_write_all(fd, bytes, length))
		die("campaignd: memfd");
	return fd;
}

int memory_file(const char *text)
{
	return memory_file_of("campaignd", text, strlen(text));
}

struct short_text descriptor_path(int fd)
{
	struct short_text path = { "" };

	if (fd >= 0)
		snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", getpid(), fd);
	return path;
}
