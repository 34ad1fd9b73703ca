/* The catcher's part for programs that have it preloaded: see crash.h. */
#include <dlfcn.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/stacks/crash.h"

static ssize_t (*usual_write)(int fd, const void *bytes, size_t length);
static bool awaits_stream;
static int stream = -1;
static pid_t owner;

/* From here on, what the program starts is as it would be without us. */
static void settle_in(const char *variable)
{
	const char *keeper = getenv(variable), *preloaded = getenv("LD_PRELOAD");

	if (keeper)
		campaign_catch_crashes((int)strtol(keeper, NULL, 10));
	if (preloaded && strchr(preloaded, ':'))
		setenv("LD_PRELOAD", strchr(preloaded, ':') + 1, 1);
	else
		unsetenv("LD_PRELOAD");
	unsetenv(variable);
}

__attribute__((constructor)) static void on_load(void)
{
	usual_write = (ssize_t(*)(int, const void *, size_t))dlsym(RTLD_NEXT, "write");
	awaits_stream = getenv(GATE_VARIABLE);
	if (getenv(CATCH_VARIABLE))
		settle_in(CATCH_VARIABLE);
}

static bool begins(const void *bytes, size_t length, const char *start)
{
	return length >= strlen(start) && !memcmp(bytes, start, strlen(start));
}

static ssize_t send_and_wait(const void *bytes, size_t length)
{
	struct iovec pieces[] = { { GATE_MARK, 1 }, { (void *)bytes, length } };
	int earlier_errno = errno;
	char answer;

	fflush(stdout);
	ssize_t sent = sendmsg(stream, &(struct msghdr){ .msg_iov = pieces, .msg_iovlen = 2 }, MSG_NOSIGNAL);

	while (sent > (ssize_t)length && recv(stream, &answer, 1, 0) < 0 && errno == EINTR)
		;
	errno = earlier_errno;
	return sent > 0 ? sent - 1 : sent;
}

ssize_t write(int fd, const void *bytes, size_t length)
{
	if (awaits_stream && begins(bytes, length, "gtest_streaming_protocol_version=")) {
		awaits_stream = false;
		stream = fd;
		owner = getpid();
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
		setvbuf(stdout, NULL, _IOLBF, 0); /* or a crash would lose its last words */
		settle_in(GATE_VARIABLE);
		unsetenv("GTEST_BRIEF");
	}
	if (fd == stream && begins(bytes, length, "event=") && !begins(bytes, length, "event=TestEnd") &&
	    getpid() == owner)
		return send_and_wait(bytes, length);
	return usual_write ? usual_write(fd, bytes, length) : syscall(SYS_write, fd, bytes, length);
}
