#include "daemon/worker/tap.h"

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

struct tap *tap_open(uv_loop_t *loop, bool inbound, void (*ready)(void *owner), void *owner)
{
	struct tap *tap = xcalloc(1, sizeof *tap);
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		die("campaignd: pipe");
	*tap = (struct tap){ .fd = ends[!inbound], .far_fd = ends[inbound], .ready = ready, .owner = owner };
	uv_poll_init(loop, &tap->poll, tap->fd);
	tap->poll.data = tap;
	return tap;
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
	struct tap *tap = poll->data;

	tap->ready(tap->owner);
}

void tap_watch(struct tap *tap, int events)
{
	if (events)
		uv_poll_start(&tap->poll, events, on_ready);
	else
		uv_poll_stop(&tap->poll);
}

size_t tap_drain(struct tap *tap, void (*sink)(void *context, const char *bytes, size_t length), void *context)
{
	char bytes[65536];
	size_t total = 0;
	int waiting = 0;

	ioctl(tap->fd, FIONREAD, &waiting);
	for (ssize_t length; total < (size_t)waiting && (length = read(tap->fd, bytes, sizeof bytes)) > 0;) {
		sink(context, bytes, (size_t)length);
		total += (size_t)length;
	}
	return total;
}

static void on_closed(uv_handle_t *handle)
{
	struct tap *tap = handle->data;

	close(tap->fd);
	close(tap->far_fd);
	free(tap);
}

void tap_close(struct tap *tap)
{
	uv_close((uv_handle_t *)&tap->poll, on_closed);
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
