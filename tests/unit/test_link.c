#include <sys/socket.h>
#include <unistd.h>

#include "proto/link.h"
#include "tests/unit/unit.h"

static void assert_received(int fd, const char *expected)
{
	char bytes[64] = "";

	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	assert_true(recv(fd, bytes, sizeof bytes - 1, MSG_DONTWAIT) > 0);
	assert_string_equal(bytes, expected);
}

TEST(a_finished_write_sends_only_what_was_flushed_behind_it)
{
	static const struct link_handlers handlers = { 0 };
	struct link *link = link_new(uv_default_loop(), true, 64, &handlers, NULL);
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	uv_pipe_open(&link->in, ends[0]);
	buf_puts(&link->outgoing, "writing ");
	link_flush(link);
	buf_puts(&link->outgoing, "flushed");
	link_flush(link);
	buf_puts(&link->outgoing, "uncommitted");
	assert_received(ends[1], "writing flushed");
	link_flush(link);
	assert_received(ends[1], "uncommitted");
	link_close(&link);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	close(ends[1]);
}

RUN(CASE(a_finished_write_sends_only_what_was_flushed_behind_it))
