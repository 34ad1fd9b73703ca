#include "daemon/framework/native/gtest_ranks.h"

#include <sys/socket.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/proctree.h"
#include "daemon/framework/native/channel.h"
#include "daemon/stacks/crash.h"
#include "proto/lines.h"

enum { PRINTED_KEPT = 1 << 20 };
static const double GRACE = 5, POLL_INTERVAL = 0.05;
static const struct gtest_event NO_EVENT;

struct rank {
	int fd;    /* -1 once it has closed its connection */
	pid_t pid; /* 0 for a static program, which has no gate and waits for nothing */
	struct lines unread;
	char *held_at; /* the event at which it waits for the others */
	enum part_kind next_kind;
	bool is_running, is_in_test, is_out_of_step, is_blocked, is_readable;
	struct rank *next;
};

static bool is_script(const char *path)
{
	char start[3];

	return fs_read_small(path, start, sizeof start) && str_equal(start, "#!");
}

void ranks_start(struct ranks *ranks, struct program *command)
{
	int port = 0;

	*ranks = (struct ranks){ .listener = stream_listen(&port), .grace_ends = INFINITY };
	SCOPED(str) char *address = xasprintf("127.0.0.1:%d", port);

	/* A variable works even if main() ignores its arguments, and the gate can hide it from the tests. */
	env_set(&command->env, "GTEST_STREAM_RESULT_TO", address);
	/* A script may clear the environment, as "env -i" and containers do. */
	if (is_script(command->argv.items[0]))
		strv_push_owned(&command->argv, xasprintf("--gtest_stream_result_to=%s", address));
	program_add_catcher(command, GATE_VARIABLE);
	child_start(&ranks->child, command);
}

/* GoogleTest's lines of progress would be most of what is stored for a large program, and say nothing new. */
static bool is_progress(const char *line)
{
	static const char *const marks[] = { "[ RUN      ] ", "[       OK ] ", "[----------] ",
					     "[==========] ", "[  PASSED  ] ", "[ DISABLED ] " };

	for (size_t i = 0; *line == '[' && i < ARRAY_LEN(marks); i++)
		if (str_starts(line, marks[i]))
			return true;
	return false;
}

static void forward_output(struct ranks *ranks)
{
	SCOPED(buf) struct buf kept = { 0 };
	struct buf *output = &ranks->child.output;
	const char *end = buf_str(output) + output->len;

	for (const char *line = buf_str(output), *next; line < end; line = next) {
		next = memchr(line, '\n', (size_t)(end - line));
		next = next ? next + 1 : end;
		if (!is_progress(line))
			buf_add(&kept, line, (size_t)(next - line));
		else if (line[1] == '-' && next < end && *next == '\n')
			next++;
	}
	fd_write_all(STDOUT_FILENO, buf_str(&kept), kept.len);
	if (!ranks->keeps_all_output && ranks->printed.len > (size_t)2 * PRINTED_KEPT)
		buf_consume(&ranks->printed, ranks->printed.len - PRINTED_KEPT);
	buf_add(&ranks->printed, buf_str(output), output->len);
	buf_truncate(output, 0);
}

static void disconnect(struct rank *rank)
{
	fd_drop(&rank->fd);
	rank->fd = -1;
}

static void rank_free(struct rank *rank)
{
	disconnect(rank);
	lines_drop(&rank->unread);
	free(rank->held_at);
	free(rank);
}

/* Returns whether it read anything. */
static bool read_stream(struct rank *rank)
{
	char bytes[65536];
	ssize_t length = rank->fd >= 0 ? read(rank->fd, bytes, sizeof bytes) : 0;

	if (length == 0 || (length < 0 && errno != EAGAIN))
		disconnect(rank);
	lines_feed(&rank->unread, bytes, length > 0 ? (size_t)length : 0);
	rank->is_readable = length == sizeof bytes;
	return length > 0;
}

static long number_in(const char *line, const char *key)
{
	SCOPED(str) char *text = stream_field(line, key);

	return strtol(text, NULL, 10);
}

/* If a test closes the gate's descriptor, the gate connects again, and the new connection replaces the old one. */
static void on_greeting(struct ranks *ranks, struct rank *rank, const char *line)
{
	pid_t pid = (pid_t)number_in(line, "pid");

	ranks->expected = number_in(line, "ranks");
	for (struct rank *known = ranks->list; known != rank; known = known->next) {
		if (known->pid != pid || !known->is_running)
			continue;
		rank->is_running = true;
		rank->is_in_test = known->is_in_test;
		rank->is_out_of_step = known->is_out_of_step;
		known->is_running = false;
		disconnect(known);
	}
	rank->pid = pid;
}

static enum gtest_event_type type_of(const char *line)
{
	static const struct {
		const char *start;
		enum gtest_event_type type;
	} types[] = {
		{ "event=TestStart&", GTEST_TEST_START },       { "event=TestEnd&", GTEST_TEST_END },
		{ "event=TestPartResult&", GTEST_PART },        { "event=TestCaseStart&", GTEST_SUITE_START },
		{ "event=TestSuiteStart&", GTEST_SUITE_START }, { "event=TestCaseEnd&", GTEST_SUITE_END },
		{ "event=TestSuiteEnd&", GTEST_SUITE_END },     { "event=TestIterationStart&", GTEST_ITERATION_START },
		{ "event=TestProgramEnd&", GTEST_PROGRAM_END }, { "flags&", GTEST_FLAGS }
	};

	for (size_t i = 0; i < ARRAY_LEN(types); i++)
		if (str_starts(line, types[i].start))
			return types[i].type;
	return GTEST_NO_EVENT;
}

/* The gate blocks after an event until we send it a byte. */
static void resume(struct rank *rank)
{
	if (rank->is_blocked)
		send(rank->fd, "", 1, MSG_NOSIGNAL);
	rank->is_blocked = false;
}

static struct gtest_event parse_line(struct ranks *ranks, struct rank *rank, const char *line)
{
	static const enum part_kind kinds[] = { PART_NONE, PART_FAILURE, PART_FAILURE, PART_SKIP };
	struct gtest_event event = { .type = type_of(line),
				     .line = line,
				     .is_gated = rank->pid,
				     .is_in_test = rank->is_in_test,
				     .is_out_of_step = rank->is_out_of_step,
				     .kind = rank->next_kind };
	long part_type = str_starts(line, "part&") ? number_in(line, "type") : -1;

	rank->next_kind = part_type >= 0 && part_type < (long)ARRAY_LEN(kinds) ? kinds[part_type] : PART_UNKNOWN;
	rank->is_blocked = rank->pid && str_starts(line, "event=") && event.type != GTEST_TEST_END;
	rank->is_in_test &= event.type != GTEST_TEST_END;
	if (str_starts(line, "gate&"))
		on_greeting(ranks, rank, line);
	if (str_starts(line, "event=TestProgramStart")) {
		rank->is_running = true;
		rank->is_out_of_step = ranks->is_under_way;
	}
	/* An extra process without a gate may be a child of a static program's test, and be meant to fail. */
	if (rank->is_out_of_step)
		return event.type == GTEST_PART && rank->pid ? event : NO_EVENT;
	if (event.type < GTEST_ITERATION_START)
		return event;
	rank->held_at = xstrdup(line);
	return NO_EVENT;
}

/* Returns the rank's next event, unless it is one at which the rank must wait for the others. */
static struct gtest_event next_of_rank(struct ranks *ranks, struct rank *rank)
{
	while (!rank->held_at) {
		resume(rank);
		const char *line = lines_next(&rank->unread, NULL);

		if (!line && !(rank->is_readable && read_stream(rank)))
			break;
		struct gtest_event event = line ? parse_line(ranks, rank, line) : NO_EVENT;

		if (event.type)
			return event;
	}
	return NO_EVENT;
}

static bool is_in_step(const struct rank *rank)
{
	return rank->is_running && !rank->is_out_of_step;
}

static void release(struct ranks *ranks)
{
	LIST_EACH(rank, ranks->list) {
		enum gtest_event_type type = rank->held_at ? type_of(rank->held_at) : GTEST_NO_EVENT;

		if (!rank->held_at)
			continue;
		rank->is_in_test = type == GTEST_TEST_START;
		rank->is_running = type != GTEST_PROGRAM_END;
		ranks->is_under_way = rank->is_running;
		str_assign(&rank->held_at, NULL);
		resume(rank);
	}
	ranks->must_release = false;
}

/* Events that end a suite or the program are compared by type only, since their results and times may differ. */
static bool is_same_point(const char *line, const char *other)
{
	return type_of(line) >= GTEST_SUITE_END ? type_of(line) == type_of(other) : str_equal(line, other);
}

/* The first call starts the period of grace. */
static bool is_in_grace(struct ranks *ranks)
{
	if (isinf(ranks->grace_ends))
		ranks->grace_ends = mono_now() + GRACE;
	return ranks->child.pid && mono_now() < ranks->grace_ends;
}

/* Returns the event at which all ranks are held, if they are. A rank at another event is marked as out of step. */
static struct gtest_event next_common_event(struct ranks *ranks)
{
	const struct rank *first = NULL;
	long held = 0;
	bool is_any_behind = false;

	LIST_EACH(rank, ranks->list) {
		if (rank->held_at && !held++)
			first = rank;
		is_any_behind |= is_in_step(rank) && !rank->held_at;
	}
	/* When one rank dies, the launcher kills the others. They stay held, so that their next test is not blamed. */
	if (first && ranks->has_lost_one && !is_in_grace(ranks))
		child_kill(&ranks->child);
	if (!first || is_any_behind || ranks->has_lost_one || (first->pid && !ranks->child.pid))
		return NO_EVENT;
	if (!ranks->is_under_way && held < ranks->expected && is_in_grace(ranks))
		return NO_EVENT;
	str_assign(&ranks->line, first->held_at);
	LIST_EACH(rank, ranks->list) {
		if (!rank->held_at)
			continue;
		if (!is_same_point(rank->held_at, first->held_at)) {
			rank->is_out_of_step = true;
			str_assign(&rank->held_at, NULL);
			resume(rank);
		} else if (strstr(rank->held_at, "&passed=0")) {
			str_assign(&ranks->line, rank->held_at);
		}
	}
	ranks->grace_ends = INFINITY;
	ranks->must_release = true;
	return (struct gtest_event){ .type = type_of(ranks->line), .line = ranks->line, .is_gated = first->pid };
}

/* Returns whether a rank has closed its connection but is still alive, so that we must poll for its end. */
static bool remove_ended_ranks(struct ranks *ranks)
{
	bool has_silent = false;

	LIST_EACH(rank, ranks->list) {
		bool is_silent = rank->fd < 0 && is_in_step(rank) && rank->pid &&
				 process_read(rank->pid, &(struct process){ 0 });

		has_silent |= is_silent;
		if (rank->fd >= 0 || rank->held_at || is_silent)
			continue;
		ranks->has_lost_one |= is_in_step(rank);
		LIST_UNLINK(ranks->list, rank);
		rank_free(rank);
	}
	return has_silent;
}

/* Returns whether it accepted a connection. */
static bool accept_connections(struct ranks *ranks)
{
	bool has_any = false;

	for (int fd; (fd = stream_accept(ranks->listener)) >= 0; has_any = true) {
		struct rank *rank = NEW(struct rank, .fd = fd, .next_kind = PART_UNKNOWN);

		LIST_APPEND(ranks->list, rank);
		ranks->has_connected = true;
	}
	return has_any;
}

/* Returns whether `other_fd` can be read, or the worker has just interrupted. */
static bool await_input(struct ranks *ranks, double deadline, int other_fd)
{
	size_t count = 2;

	if (remove_ended_ranks(ranks) || ranks->has_lost_one || !isinf(ranks->grace_ends))
		deadline = fmin(deadline, mono_now() + POLL_INTERVAL);
	LIST_EACH(rank, ranks->list)
		count++;
	struct pollfd watched[count], *next = watched;

	*next++ = (struct pollfd){ .fd = other_fd, .events = POLLIN };
	*next++ = (struct pollfd){ .fd = ranks->listener, .events = POLLIN };
	LIST_EACH(rank, ranks->list)
		*next++ = (struct pollfd){ .fd = rank->held_at ? -1 : rank->fd, .events = POLLIN };
	bool was_interrupted = channel_was_interrupted();

	child_wait(&ranks->child, watched, count, deadline - mono_now());
	forward_output(ranks);
	next = watched + 2;
	LIST_EACH(rank, ranks->list)
		rank->is_readable |= (next++)->revents != 0;
	/* What a rank sent before it connected again must be read first. */
	if ((watched[1].revents && accept_connections(ranks)) || !ranks->child.pid) {
		accept_connections(ranks);
		LIST_EACH(rank, ranks->list)
			rank->is_readable = true;
	}
	return watched[0].revents || channel_was_interrupted() != was_interrupted;
}

static struct gtest_event next_unread(struct ranks *ranks)
{
	LIST_EACH(rank, ranks->list) {
		rank->is_readable |= !ranks->child.pid;
		struct gtest_event event = next_of_rank(ranks, rank);

		if (event.type)
			return event;
	}
	return next_common_event(ranks);
}

struct gtest_event ranks_next(struct ranks *ranks, double deadline, int other_fd)
{
	if (ranks->must_release)
		release(ranks);
	for (bool must_return = false;;) {
		struct gtest_event event = next_unread(ranks);

		if (event.type && event.type != GTEST_TEST_END) {
			child_read_output(&ranks->child);
			forward_output(ranks);
		}
		ranks->is_over = !event.type && !ranks->child.pid;
		if (event.type || ranks->is_over || must_return || mono_now() >= deadline)
			return event;
		must_return = await_input(ranks, deadline, other_fd);
	}
}

void ranks_forward_sigint(const struct ranks *ranks)
{
	pid_t group = ranks->child.pid ? getpgid(ranks->child.pid) : -1;

	if (group > 0 && group != getpgrp())
		kill(-group, SIGINT);
}

/* Our own group is not signalled as a whole, since it may hold ctest's fixtures. */
void ranks_interrupt(const struct ranks *ranks)
{
	SCOPED(process_list) struct process_list tree = { 0 };
	pid_t first = ranks->child.pid;

	if (!first)
		return;
	pid_t group = getpgid(first);

	proctree_descendants(first, &tree);
	kill(first, SIGINT);
	ARRAY_EACH(process, tree.items, tree.count)
		if (getpgid(process->pid) == group)
			kill(process->pid, SIGINT);
}

void ranks_end(struct ranks *ranks, double seconds)
{
	for (double deadline = mono_now() + seconds; ranks->child.pid && mono_now() < deadline;) {
		child_wait(&ranks->child, NULL, 0, deadline - mono_now());
		forward_output(ranks);
	}
	child_kill(&ranks->child);
	forward_output(ranks);
}

void ranks_drop(struct ranks *ranks)
{
	child_drop(&ranks->child);
	fd_drop(&ranks->listener);
	LIST_EACH(rank, ranks->list)
		rank_free(rank);
	buf_drop(&ranks->printed);
	free(ranks->line);
}
