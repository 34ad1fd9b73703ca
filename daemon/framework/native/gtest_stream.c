#include "daemon/framework/native/gtest_stream.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/text.h"
#include "proto/limits.h"

int stream_listen(int *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = 0, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof address;
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) < 0) {
		fd_drop(&fd);
		return -1;
	}
	*port = ntohs(address.sin_port);
	return fd;
}

/* TCP does not say who is at the other end, but the kernel's table of sockets does. */
static bool is_another_users(const struct sockaddr_in *peer, const struct sockaddr_in *own)
{
	SCOPED(str) char *ends = xasprintf(" %08X:%04X %08X:%04X 01 ", peer->sin_addr.s_addr, ntohs(peer->sin_port),
					   own->sin_addr.s_addr, ntohs(own->sin_port));
	SCOPED(buf) struct buf table = { 0 };
	SCOPED(strv) struct strv columns = { 0 };
	long user;

	fs_read("/proc/net/tcp", 64 << 20, &table, IGNORE_ERROR);
	SCOPED(str) char *row = text_first_line(strstr(buf_str(&table), ends));

	strv_split(&columns, row, " ");
	return columns.count > 6 && str_to_long(columns.items[6], &user) && user != geteuid();
}

int stream_accept(int listener)
{
	struct sockaddr_in peer = { 0 }, own = { 0 };
	socklen_t size = sizeof peer;
	int fd = accept4(listener, (struct sockaddr *)&peer, &size, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd >= 0 && getsockname(fd, (struct sockaddr *)&own, &size) == 0 && !is_another_users(&peer, &own))
		return fd;
	fd_drop(&fd);
	return -1;
}

char *stream_field(const char *line, const char *key)
{
	char start[32];
	int length = snprintf(start, sizeof start, "&%s=", key);
	const char *at = strstr(line, start);
	struct buf value = { 0 };

	if (at && str_equal(key, "name")) /* A name is the last field, and is not encoded. */
		return xstrdup(at + length);
	for (at = at ? at + length : ""; *at && *at != '&'; at++) {
		bool is_encoded = *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);

		buf_putc(&value, (char)(is_encoded ? strtol((char[]){ at[1], at[2], '\0' }, NULL, 16) : *at));
		at += is_encoded ? 2 : 0;
	}
	return buf_take(&value);
}

static bool has_printed(const struct buf *printed, const char *location, const char *kind, const char *message)
{
	SCOPED(str) char *text = xasprintf("%s: %s\n%.200s", location, kind, message);

	return memmem(buf_str(printed), printed->len, text, strlen(text));
}

static enum part_kind guess_kind(const char *location, const char *message, const struct buf *printed)
{
	static const char *const failure_prefixes[] = { "Failed\n",
							"Expected equality of these values:",
							"Value of: ",
							"Expected: ",
							"The difference between ",
							"C++ exception with description ",
							"Unknown C++ exception ",
							"Death test: ",
							"Actual function call count ",
							"Mock function called ",
							"\nUnexpected mock function call",
							"Uninteresting mock function call" };

	if (has_printed(printed, location, "Failure", message) || str_equal(message, "Failed"))
		return PART_FAILURE;
	if (has_printed(printed, location, "Skipped", message))
		return PART_SKIP;
	for (size_t i = 0; i < ARRAY_LEN(failure_prefixes); i++)
		if (str_starts(message, failure_prefixes[i]))
			return PART_FAILURE;
	return str_equal(message, "Succeeded") || str_starts(message, "Succeeded\n") ? PART_NONE : PART_UNKNOWN;
}

char *gtest_one_line(const char *message)
{
	SCOPED(str) char *own = xstrndup(message, MAX_MESSAGE_BYTES);
	SCOPED(strv) struct strv lines = { 0 };
	char *trace = strstr(own, "\nGoogle Test trace:");

	if (trace)
		*trace = '\0';
	strv_split(&lines, own, "\n");
	return strv_join(&lines, " ");
}

char *gtest_bytes_of(const char *text)
{
	SCOPED(buf) struct buf bytes = { 0 };
	unsigned character;

	for (size_t at = 0, left = strlen(text), length; left; at += length, left -= length) {
		length = utf8_decode(text + at, left, &character);
		if (!length || character > 0xff)
			return xstrdup(text);
		buf_putc(&bytes, (char)character);
	}
	return buf_take(&bytes);
}

void parts_add(struct parts *parts, const char *line, enum part_kind kind, const struct buf *printed)
{
	SCOPED(str) char *file = stream_field(line, "file");
	SCOPED(str) char *number = stream_field(line, "line");
	SCOPED(str) char *message = stream_field(line, "message");
	SCOPED(str) char *location = *file ? xasprintf("%s:%s", file, number) : xstrdup("unknown file");

	if (kind == PART_UNKNOWN)
		kind = guess_kind(location, message, printed);
	if (kind > PART_SKIP && parts->traceback.len < MAX_TRACEBACK_BYTES)
		buf_printf(&parts->traceback, "%s%s: Failure\n%s", parts->traceback.len ? "\n\n" : "", location,
			   message);
	if (kind <= parts->kind)
		return;
	parts->kind = kind;
	parts->is_reported = false;
	str_assign_owned(&parts->message, gtest_one_line(message));
}

void parts_move(struct parts *to, struct parts *from)
{
	if (from->traceback.len)
		buf_printf(&to->traceback, "%s%s", to->traceback.len ? "\n\n" : "", from->traceback.data);
	if (from->kind > to->kind) {
		to->kind = from->kind;
		str_assign(&to->message, from->message);
	}
	parts_drop(from);
}

void parts_drop(struct parts *parts)
{
	free(parts->message);
	buf_drop(&parts->traceback);
	*parts = (struct parts){ 0 };
}
