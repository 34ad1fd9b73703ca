#include "daemon/worker/output_pipe.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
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
	struct output_pipe *output_pipe = xcalloc(1, sizeof *output_pipe);
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		die("campaignd: pipe");
	*output_pipe =
		(struct output_pipe){ .fd = ends[!inbound], .far_fd = ends[inbound], .ready = ready, .owner = owner };
	uv_poll_init(loop, &output_pipe->poll, output_pipe->fd);
	output_pipe->poll.data = output_pipe;
	return output_pipe;
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
	struct output_pipe *output_pipe = poll->data;

	output_pipe->ready(output_pipe->owner);
}

void output_pipe_watch(struct output_pipe *output_pipe, int events)
{
	if (events)
		uv_poll_start(&output_pipe->poll, events, on_ready);
	else
		uv_poll_stop(&output_pipe->poll);
}

size_t output_pipe_drain(struct output_pipe *output_pipe, void (*sink)(void *context, const char *bytes, size_t length),
			 void *context)
{
	char bytes[65536];
	size_t total = 0;
	int waiting = 0;

	ioctl(output_pipe->fd, FIONREAD, &waiting);
	for (ssize_t length; total < (size_t)waiting && (length = read(output_pipe->fd, bytes, sizeof bytes)) > 0;) {
		sink(context, bytes, (size_t)length);
		total += (size_t)length;
	}
	return total;
}

static void on_closed(uv_handle_t *handle)
{
	struct output_pipe *output_pipe = handle->data;

	close(output_pipe->fd);
	close(output_pipe->far_fd);
	free(output_pipe);
}

void output_pipe_close(struct output_pipe *output_pipe)
{
	uv_close((uv_handle_t *)&output_pipe->poll, on_closed);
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
