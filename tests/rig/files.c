/* files.c - sends the runtime to the rig's folder for the driver's devices and for its part of sysfs. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/rig/rig.h"

#define ORIGINAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static const struct {
	const char *real, *in_rig;
} PLACES[] = {
	{ .real = "/dev/kfd", .in_rig = "/dev/kfd" },
	{ .real = "/dev/dri/", .in_rig = "/dev/dri/" },
	/* On a real machine the second, which the daemon reads, is a link to the first. */
	{ .real = "/sys/devices/virtual/kfd/", .in_rig = "/sys/class/kfd/" },
};

static const char *redirect(const char *path, char buffer[PATH_MAX])
{
	const char *root = getenv("CAMPAIGN_RIG");

	for (size_t i = 0; root && i < sizeof PLACES / sizeof *PLACES; i++) {
		size_t length = strlen(PLACES[i].real);

		if (!strncmp(path, PLACES[i].real, length)) {
			snprintf(buffer, PATH_MAX, "%s%s%s", root, PLACES[i].in_rig, path + length);
			return buffer;
		}
	}
	return path;
}

bool is_device(int fd)
{
	const char *root = getenv("CAMPAIGN_RIG");
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
	return root && readlink(link, path, sizeof path - 1) > 0 && !strncmp(path, root, strlen(root)) &&
	       !strncmp(path + strlen(root), "/dev/", strlen("/dev/"));
}

EXPORTED int open(const char *path, int flags, ...)
{
	char buffer[PATH_MAX];
	va_list rest;

	va_start(rest, flags);
	mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;

	va_end(rest);
	return ORIGINAL(open)(redirect(path, buffer), flags, mode);
}

EXPORTED FILE *fopen(const char *path, const char *mode)
{
	char buffer[PATH_MAX];

	return ORIGINAL(fopen)(redirect(path, buffer), mode);
}

EXPORTED DIR *opendir(const char *path)
{
	char buffer[PATH_MAX];

	return ORIGINAL(opendir)(redirect(path, buffer));
}

/*
 * Whatever is mapped from a device (GPU memory, doorbells, the page of events) becomes plain memory. It is writable
 * even if the runtime asks for no access, since the threads that play the GPU use the same mapping. This makes the
 * system call itself, because an allocator may map memory while dlsym is running.
 */
EXPORTED void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	if (!(flags & MAP_ANONYMOUS) && is_device(fd)) {
		protection = PROT_READ | PROT_WRITE;
		flags = (flags & MAP_FIXED) | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
		fd = -1;
		offset = 0;
	}
	return at_address(syscall(SYS_mmap, address, size, (long)protection, (long)flags, (long)fd, offset));
}

/* The runtime binds its memory to a NUMA node and gives up if it may not, as in most containers. */
EXPORTED long mbind(void)
{
	return 0;
}
