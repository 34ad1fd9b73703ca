/*
 * gate.c - the part of the catcher (see crash.h) for programs that have it preloaded.
 *
 * In a GoogleTest program it intercepts the events that GoogleTest streams to the driver. After each but TestEnd it
 * waits for a byte from the driver, which can thus hold the program before a test. It adds three lines of its own,
 * which gtest_ranks.c reads: "gate&pid=..." begins each connection, "flags&repeat=..." comes before the first event,
 * and "part&type=..." comes before an assertion's event.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/stacks/catcher/gtest_state.h"
#include "daemon/stacks/crash.h"

enum { HIGH_DESCRIPTOR = 1000 };

static ssize_t (*usual_write)(int fd, const void *bytes, size_t length);
static __thread bool is_connecting; /* GoogleTest has just looked the driver's address up */

static struct {
	bool is_awaited; /* this may be a GoogleTest program that has yet to connect */
	int keeper;
	char flag_file[128];
	int stream; /* the descriptor that GoogleTest writes to */
	int link;   /* the one that leads to the driver: the same, until a test closes it */
	ino_t link_inode;
	struct sockaddr_in driver;
	pid_t owner;
	const int *repeat;
	const bool *fail_fast;
} gate = { .stream = -1, .link = -1 };

static bool begins(const void *bytes, size_t length, const char *start)
{
	return length >= strlen(start) && !memcmp(bytes, start, strlen(start));
}

/* This stands in for getenv, which this file overrides. */
static char *env_value(const char *name)
{
	size_t length = strlen(name);

	for (char **entry = environ; length && entry && *entry; entry++)
		if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
			return *entry + length + 1;
	return NULL;
}

/* Removes our item from a variable that is a list with colons. A wrapper script may have put its own before it. */
static void remove_from_list(const char *name, const char *ours)
{
	const char *list = env_value(name), *found = list ? strstr(list, ours) : NULL;
	char *rest;

	if (!found)
		return;
	const char *after = strchrnul(found, ':');

	while (found > list && found[-1] != ':' && found[-1] != ' ')
		found--;
	if (asprintf(&rest, "%.*s%s", (int)(found - list) - (found > list && !*after), list, after + !!*after) < 0)
		return;
	if (*rest)
		setenv(name, rest, 1);
	else
		unsetenv(name);
	free(rest);
}

/* Installs the catcher and cleans the environment, so that the program's children run as they would without us. */
static void activate(const char *name)
{
	const char *keeper = env_value(name);
	Dl_info own;

	if (keeper)
		campaign_catch_crashes(gate.keeper = (int)strtol(keeper, NULL, 10));
	if (dladdr(&gate, &own))
		remove_from_list("LD_PRELOAD", own.dli_fname);
	remove_from_list("ASAN_OPTIONS", ASAN_ALLOWANCE);
	unsetenv(name);
}

__attribute__((constructor)) static void on_load(void)
{
	usual_write = (ssize_t(*)(int, const void *, size_t))dlsym(RTLD_NEXT, "write");
	gate.is_awaited = env_value(GATE_VARIABLE);
	if (env_value(CATCH_VARIABLE))
		activate(CATCH_VARIABLE);
}

/* This leaves the program's descriptors the numbers that they have without us. Children do not inherit the new one. */
static int move_to_high_descriptor(int fd)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	int high = fcntl(fd, F_DUPFD_CLOEXEC, limit.rlim_cur > HIGH_DESCRIPTOR ? HIGH_DESCRIPTOR : limit.rlim_cur / 2);

	if (high < 0)
		return fd;
	close(fd);
	return high;
}

int getaddrinfo(const char *host, const char *port, const struct addrinfo *hints, struct addrinfo **found)
{
	typeof(getaddrinfo) *usual = (typeof(getaddrinfo) *)dlsym(RTLD_NEXT, "getaddrinfo");
	const char *target = gate.is_awaited ? env_value("GTEST_STREAM_RESULT_TO") : NULL;
	int result = usual(host, port, hints, found);

	is_connecting = !result && target && port && strchr(target, ':') && !strcmp(strchr(target, ':') + 1, port);
	return result;
}

int socket(int domain, int type, int protocol)
{
	static typeof(socket) *usual;

	usual = usual ? usual : (typeof(socket) *)dlsym(RTLD_NEXT, "socket");
	int fd = usual(domain, type, protocol);
	bool is_stream = is_connecting && fd >= 0;

	is_connecting = false;
	return is_stream ? move_to_high_descriptor(fd) : fd;
}

static void send_all(const char *bytes, size_t length)
{
	while (length) {
		ssize_t sent = send(gate.link, bytes, length, MSG_NOSIGNAL);

		if (sent < 0 && errno != EINTR)
			return;
		bytes += sent > 0 ? sent : 0;
		length -= sent > 0 ? (size_t)sent : 0;
	}
}

static ino_t inode_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static void adopt_link(int fd)
{
	const char *ranks = env_value("OMPI_COMM_WORLD_LOCAL_SIZE");
	char line[96];

	ranks = ranks ? ranks : env_value("MPI_LOCALNRANKS");
	gate.link = fd;
	gate.link_inode = inode_of(fd);
	gate.owner = getpid();
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	send_all(line,
		 (size_t)snprintf(line, sizeof line, "gate&pid=%d&ranks=%.9s\n", gate.owner, ranks ? ranks : "1"));
}

static void connect_again(void)
{
	int fd = move_to_high_descriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));

	while (connect(fd, (struct sockaddr *)&gate.driver, sizeof gate.driver) < 0 &&
	       (errno == EINTR || errno == EALREADY))
		;
	adopt_link(fd);
}

/* GoogleTest has connected to the driver. It has read its variables by now, so they can be removed. */
static void take_over(int fd)
{
	const char *flag_file = env_value(GATE_FLAGS_VARIABLE);

	gate.is_awaited = false;
	gate.stream = fd;
	getpeername(fd, (struct sockaddr *)&gate.driver, &(socklen_t){ sizeof gate.driver });
	adopt_link(fd);
	setvbuf(stdout, NULL, _IOLBF, 0); /* Otherwise a crash would lose the program's last output. */
	if (flag_file) {
		snprintf(gate.flag_file, sizeof gate.flag_file, "--gtest_flagfile=%s", flag_file);
		unsetenv("GTEST_FILTER");
	}
	unsetenv(GATE_FLAGS_VARIABLE);
	unsetenv("GTEST_STREAM_RESULT_TO");
	activate(GATE_VARIABLE);
}

/* Makes GoogleTest read the driver's flags once more, now that main() can no longer drop or replace them. */
static void before_tests_are_chosen(const void *googletest)
{
	void (*parse_flags)(int *count, char **words) =
		*gate.flag_file ? (void (*)(int *, char **))gtest_find_symbol(
					  googletest, "_ZN7testing8internal24ParseGoogleTestFlagsOnlyEPiPPc")
				: NULL;

	if (parse_flags)
		parse_flags(&(int){ 2 }, (char *[]){ "", gate.flag_file, NULL });
	gate.repeat = gtest_find_symbol(googletest, "_ZN7testing18FLAGS_gtest_repeatE");
	gate.fail_fast = gtest_find_symbol(googletest, "_ZN7testing21FLAGS_gtest_fail_fastE");
}

/* RUN_ALL_TESTS() reads this variable just before it applies the filter. */
char *getenv(const char *name)
{
	if (gate.stream >= 0 && !strcmp(name, "GTEST_SHARD_STATUS_FILE"))
		before_tests_are_chosen(__builtin_return_address(0));
	return env_value(name);
}

static void forward_event(const char *event, size_t length)
{
	bool is_first = begins(event, length, "event=TestProgramStart");
	char line[96], answer;

	/* GoogleTest does not count what a forked child of a test asserts. But a main() may fork to run the tests. */
	if (getpid() != gate.owner && !is_first)
		return;
	if (getpid() != gate.owner)
		campaign_catch_crashes(gate.keeper);
	if (getpid() != gate.owner || inode_of(gate.link) != gate.link_inode)
		connect_again();
	if (is_first && gate.repeat && gate.fail_fast)
		send_all(line, (size_t)snprintf(line, sizeof line, "flags&repeat=%d&fail_fast=%d\n", *gate.repeat,
						*gate.fail_fast));
	if (begins(event, length, "event=TestPartResult"))
		send_all(line, (size_t)snprintf(line, sizeof line, "part&type=%d\n", gtest_part_type(event, length)));
	fflush(stdout);
	send_all(event, length);
	while (!begins(event, length, "event=TestEnd") && recv(gate.link, &answer, 1, 0) < 0 && errno == EINTR)
		;
}

ssize_t write(int fd, const void *bytes, size_t length)
{
	int earlier_errno = errno;

	if (gate.is_awaited && begins(bytes, length, "gtest_streaming_protocol_version="))
		take_over(fd);
	else if (fd >= 0 && fd == gate.stream && begins(bytes, length, "event=Test"))
		forward_event(bytes, length);
	else
		return usual_write ? usual_write(fd, bytes, length) : syscall(SYS_write, fd, bytes, length);
	errno = earlier_errno;
	return (ssize_t)length;
}
