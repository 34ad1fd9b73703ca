/*
 * gate.c - the part of the catcher (see crash.h) for programs that have it preloaded.
 *
 * In a GoogleTest program it intercepts the events that GoogleTest streams to the driver. After each but TestEnd it
 * waits for a byte from the driver, which can thus hold the program before a test. It adds three lines of its own,
 * which gtest_ranks.c reads: "gate&pid=..." begins each connection, "flags&repeat=..." comes before the first event,
 * and "part&type=..." comes before an assertion's event. The last two are read from GoogleTest's memory.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/stacks/crash.h"

enum { HIGH_DESCRIPTOR = 1000, FARTHEST_CALLER = 16 << 10, LAST_PART_TYPE = 3 };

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

/* Returns the symbol's address within the file, or 0. */
static ElfW(Addr) find_in_file(const char *file, size_t size, const char *name)
{
	const ElfW(Ehdr) *header = (const void *)file;

	if (size < sizeof *header || header->e_shoff + header->e_shnum * sizeof(ElfW(Shdr)) > size)
		return 0;
	const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);

	for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
		if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum)
			continue;
		const ElfW(Sym) *symbols = (const void *)(file + table->sh_offset);
		const char *names = file + sections[table->sh_link].sh_offset;

		for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
			if (symbols[i].st_shndx != SHN_UNDEF && !strcmp(names + symbols[i].st_name, name))
				return symbols[i].st_value;
	}
	return 0;
}

/* Finds an exported symbol, or else one in the file that has the code at `near`. NULL if that file is stripped. */
static void *gtest_find_symbol(const void *near, const char *name)
{
	void *exported = dlsym(RTLD_DEFAULT, name);
	struct link_map *loaded;
	Dl_info ignored;

	dlerror(); /* The program must not find an error of ours there. */
	if (exported || !dladdr1(near, &ignored, (void **)&loaded, RTLD_DL_LINKMAP))
		return exported;
	int fd = open(*loaded->l_name ? loaded->l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return NULL;
	size_t size = (size_t)lseek(fd, 0, SEEK_END);
	char *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	close(fd);
	if (file == MAP_FAILED)
		return NULL;
	ElfW(Addr) address = find_in_file(file, size, name);

	munmap(file, size);
	return address ? (void *)(loaded->l_addr + address) : NULL; /* NOLINT(performance-no-int-to-ptr) */
}

/* testing::TestPartResult with libstdc++'s strings. It has been so in every release from 1.8 to 1.18. */
struct part_result {
	int type;
	struct text {
		const char *bytes;
		size_t length;
		char inline_bytes[16];
	} file;
	int line;
	struct text summary, message;
};

/* The length that a field of the event had before it was encoded. */
static size_t decoded_length(const char *field, const char *end)
{
	size_t length = 0;

	for (; field < end && *field != '&' && *field != '\n'; field += *field == '%' ? 3 : 1)
		length++;
	return length;
}

static const char *field_of(const char *event, size_t length, const char *key)
{
	const char *at = memmem(event, length, key, strlen(key));

	return at ? at + strlen(key) : NULL;
}

/* Returns NULL if this thread is running on a stack that the program has allocated itself. */
static const char *end_of_stack(const char *here)
{
	static __thread void *start;
	static __thread size_t size;
	pthread_attr_t attributes;

	if (!size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
		pthread_attr_getstack(&attributes, &start, &size);
		pthread_attr_destroy(&attributes);
	}
	return here >= (char *)start && here < (char *)start + size ? (char *)start + size : NULL;
}

/*
 * Returns the TestPartResult::Type of the assertion whose event this thread is writing, or -1 if it cannot be told.
 * The stream reports a skip and a failure alike, and a main() may have removed the printer that tells them apart. The
 * result itself is a local variable of one of our callers, and is recognised by its line and the lengths of its texts.
 * With another C++ library nothing matches, and the driver goes by what is printed.
 */
static int gtest_part_type(const char *event, size_t length)
{
	const char *here = __builtin_frame_address(0), *end = end_of_stack(here);
	const char *file = field_of(event, length, "&file="), *number = field_of(event, length, "&line=");
	const char *message = field_of(event, length, "&message=");

	if (!end || !file || !number || !message)
		return -1;
	size_t file_length = decoded_length(file, event + length);
	size_t message_length = decoded_length(message, event + length);
	long line = strtol(number, NULL, 10);
	struct part_result part;

	for (const char *at = here; at + sizeof part <= end && at < here + FARTHEST_CALLER; at += sizeof(void *)) {
		memcpy(&part, at, sizeof part);
		if (part.line == line && part.file.length == file_length && part.message.length == message_length &&
		    part.summary.length <= message_length && part.file.bytes && part.message.bytes && part.type >= 0 &&
		    part.type <= LAST_PART_TYPE)
			return part.type;
	}
	return -1;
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
