/*
 * A program cannot be given tests once it runs, and may take minutes to start. So it gets all that the batch is likely
 * to be leased, and the gate holds it before each until that is. A static program has no gate, and runs ahead.
 *
 * As in pytest, a node has its suite's set-up if it is the first, and the teardown if it is the last.
 */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/index.h"
#include "common/text.h"
#include "daemon/framework/native/channel.h"
#include "daemon/framework/native/gtest.h"
#include "daemon/framework/native/gtest_filter.h"
#include "daemon/framework/native/gtest_stream.h"
#include "daemon/stacks/crash.h"
#include "proto/lines.h"

/* What stays from one process of the program to the next. */
struct batch {
	const cJSON *job;
	const struct program *program;
	char *prefix;
	double limit, began;
	char *node; /* the id that has begun and not ended */
	long nodes_begun;
	bool is_alone;                   /* the node has begun, and the program is started again for it */
	struct string_index known_skips; /* by place */
};

enum stage { BEFORE_SUITES, SETTING_UP, IN_TEST, AFTER_TEST, BETWEEN_SUITES };

struct process {
	struct batch *batch;
	struct child child;
	int listener, stream, flags;
	struct lines events;
	long left; /* of the tests that it was given */
	enum stage stage;
	char *group;
	bool has_passed, has_failed, has_ended;
	bool is_unwanted; /* it is about to run what is not leased */
	struct parts global, setup, test, outside;
};

/* rocBLAS puts its own filter in place unless it finds one among the arguments. */
static void command_for(struct program *command, const struct batch *batch, const char *id)
{
	SCOPED(buf) struct buf flag = { 0 };

	gtest_command(command, batch->program, false);
	buf_puts(&flag, "--gtest_filter=");
	filter_add_name(&flag, id + strlen(batch->prefix), strlen(id + strlen(batch->prefix)));
	strv_push(&command->argv, flag.data);
	strv_push(&command->argv, "--gtest_also_run_disabled_tests");
}

/* Where the program's printer is off, only its report says whether that was a skip. Each place is asked about once. */
static void find_kind(struct process *process, struct parts *parts, const char *id)
{
	struct batch *batch = process->batch;

	if (parts->kind != PART_UNKNOWN)
		return;
	size_t *is_skip = string_index_at(&batch->known_skips, parts->place);

	if (!*is_skip) {
		SCOPED(fd) int file = memfd_create("report", MFD_CLOEXEC);
		SCOPED(program) struct program command;
		SCOPED(child) struct child child = { 0 };
		SCOPED(buf) struct buf report = { 0 };

		command_for(&command, batch, id);
		strv_push_owned(&command.argv, xasprintf("--gtest_output=json:/proc/%d/fd/%d", getpid(), file));
		channel_send("surveying", NULL);
		child_run(&child, &command);
		fd_read_all(file, 1 << 30, &report);
		*is_skip = report.len && !strstr(report.data, "\"failures\": [") &&
			   (parts == &process->test ? !!strstr(report.data, "\"result\": \"SKIPPED\"") : !child.status);
	}
	parts->kind = *is_skip ? PART_SKIP : PART_FAILURE;
}

static void tell_outcome(struct process *process)
{
	struct parts *before = process->global.kind > process->setup.kind ? &process->global : &process->setup;
	struct parts *test = &process->test;

	if (process->stage == AFTER_TEST && process->has_passed)
		return;
	/* After a set-up that failed or skipped, GoogleTest calls each test skipped, and gives no reason. */
	struct parts *cause = before->kind && test->kind < PART_FAILURE && !str_or(test->message, NULL) ? before : test;

	find_kind(process, cause, process->batch->node);
	process->has_failed |= cause->kind != PART_SKIP;
	if (cause->kind == PART_SKIP)
		channel_phase("call", "skipped", cause->message, NULL);
	else
		channel_phase(cause == test && process->stage == AFTER_TEST ? "call" : "setup", "failed",
			      str_or(cause->message, "GoogleTest did not pass it, and gave no reason"),
			      cause->traceback.data);
}

static void end_node(struct process *process)
{
	struct batch *batch = process->batch;
	double duration = mono_now() - batch->began;

	if (!batch->node)
		return;
	tell_outcome(process);
	channel_end(duration);
	str_assign(&batch->node, NULL);
	parts_drop(&process->test);
}

static void begin_node(struct process *process, const struct lease *lease)
{
	struct batch *batch = process->batch;

	batch->node = xstrdup(lease->id);
	batch->nodes_begun++;
	channel_begin(lease, process->child.pid);
	batch->began = mono_now();
	if (batch->limit > 0)
		channel_limit(batch->limit);
}

static void fail_session(struct process *process, struct parts *parts, const char *what)
{
	SCOPED(str) char *message = xasprintf("%s failed: %s", what, str_or(parts->message, ""));

	if (parts->kind > PART_SKIP)
		channel_fail_session(message, parts->traceback.data);
	process->has_failed |= parts->kind > PART_SKIP;
	parts_drop(parts);
}

static void on_suite_start(struct process *process, char *name)
{
	struct batch *batch = process->batch;
	SCOPED(str) char *prefix = xasprintf("%s%s.", batch->prefix, name);
	const struct lease *lease = batch->node ? NULL : channel_next(prefix);

	str_assign(&process->group, prefix);
	process->stage = SETTING_UP;
	process->has_passed = false;
	if (lease)
		begin_node(process, lease);
	process->is_unwanted = !str_starts(batch->node, prefix);
}

static void on_test_start(struct process *process, char *name)
{
	struct batch *batch = process->batch;
	SCOPED(str) char *id = xasprintf("%s%s", str_or(process->group, ""), name);

	if (process->stage == AFTER_TEST)
		end_node(process);
	const struct lease *lease = batch->node ? NULL : channel_find(id);

	if (lease)
		begin_node(process, lease);
	process->is_unwanted = !str_equal(batch->node, id);
	if (!lease && !process->is_unwanted && batch->is_alone) {
		batch->began = mono_now();
		channel_send("surveyed", NULL);
	}
	process->stage = IN_TEST;
	process->left--;
}

static void on_suite_end(struct process *process)
{
	bool tests_have_run = process->has_passed;

	end_node(process);
	process->stage = BETWEEN_SUITES;
	if (tests_have_run) {
		fail_session(process, &process->global, "the program's set-up");
		fail_session(process, &process->setup, "a suite's set-up");
	}
	parts_drop(&process->setup);
	fail_session(process, &process->outside, "a suite's teardown");
	if (process->left <= 0)
		channel_close();
}

static void on_event(struct process *process, const char *line)
{
	struct parts *by_stage[] = { &process->global, &process->setup, &process->test, &process->outside,
				     &process->outside };
	SCOPED(str) char *name = stream_field(line, "name");

	if (str_starts(line, "event=TestStart&")) {
		on_test_start(process, name);
	} else if (str_starts(line, "event=TestEnd&") && process->stage == IN_TEST) {
		process->stage = AFTER_TEST;
		process->has_passed = str_starts(line, "event=TestEnd&passed=1");
	} else if (str_starts(line, "event=TestPartResult&")) {
		parts_add(by_stage[process->stage], line, &process->child.output);
	} else if (str_starts(line, "event=TestCaseStart&") || str_starts(line, "event=TestSuiteStart&")) {
		on_suite_start(process, name);
	} else if (str_starts(line, "event=TestCaseEnd&") || str_starts(line, "event=TestSuiteEnd&")) {
		on_suite_end(process);
	} else if (str_starts(line, "event=TestProgramEnd&")) {
		process->has_ended = true;
	}
}

/* Returns whether there may be more. */
static bool take_events(struct process *process)
{
	char bytes[65536];
	ssize_t length = read(process->stream, bytes, sizeof bytes);

	if (length == 0 || (length < 0 && errno != EAGAIN)) {
		fd_drop(&process->stream);
		process->stream = -1;
	}
	lines_feed(&process->events, bytes, length > 0 ? (size_t)length : 0);
	for (const char *line; !process->is_unwanted && (line = lines_next(&process->events, NULL));) {
		bool is_gated = str_starts(line, GATE_MARK);

		if (is_gated || strstr(line, "PartResult&"))
			child_take_output(&process->child);
		on_event(process, line + is_gated);
		if (is_gated && !process->is_unwanted) {
			buf_truncate(&process->child.output,
				     process->stage == BEFORE_SUITES ? process->child.output.len : 0);
			send(process->stream, "", 1, MSG_NOSIGNAL);
		}
	}
	return length > 0;
}

/* Later callers are death tests, which have nothing to say. */
static void accept_callers(struct process *process)
{
	bool is_first = process->stream < 0 && process->stage == BEFORE_SUITES && !process->has_ended;
	int fd = is_first ? stream_accept(process->listener) : accept4(process->listener, NULL, NULL, SOCK_CLOEXEC);

	if (is_first)
		process->stream = fd;
	else
		fd_drop(&fd);
}

static void follow(struct process *process)
{
	while (process->child.pid && !process->is_unwanted) {
		bool is_starting = process->stage == BEFORE_SUITES && !process->batch->node;
		struct pollfd others[] = { { process->stream, POLLIN, 0 },
					   { process->listener, POLLIN, 0 },
					   { is_starting ? channel_orders_fd() : -1, POLLIN, 0 } };

		child_wait(&process->child, others, ARRAY_LEN(others), INFINITY);
		if (others[1].revents || !process->child.pid)
			accept_callers(process);
		if (others[0].revents)
			take_events(process);
		process->is_unwanted |= others[2].revents && channel_is_stopping();
	}
	while (!process->is_unwanted && process->stream >= 0 && take_events(process))
		;
}

/* With `others`, which may be NULL, after the first. */
static void start(struct process *process, const char *first, const char *others)
{
	const struct batch *batch = process->batch;
	SCOPED(program) struct program command;
	SCOPED(buf) struct buf flags = { 0 };
	int port = 0;

	*process = (struct process){
		process->batch, { .is_heard = true }, stream_listen(&port), -1, memfd_create("flags", MFD_CLOEXEC)
	};
	process->left = filter_for(&flags, others, batch->prefix);
	/* A test may look at the filter, so a program that is wanted whole keeps its own. */
	bool is_whole = process->left == json_int(batch->job, "enabled", -1) && !strstr(buf_str(&flags), "DISABLED_");

	if (is_whole)
		gtest_command(&command, batch->program, true);
	else
		command_for(&command, batch, first);
	if (!is_whole && process->left && dprintf(process->flags, "--gtest_filter=%s", flags.data) > 0)
		strv_push_owned(&command.argv, xasprintf("--gtest_flagfile=/proc/%d/fd/%d", getpid(), process->flags));
	strv_push_owned(&command.argv, xasprintf("--gtest_stream_result_to=127.0.0.1:%d", port));
	env_set(&command.env, "GTEST_BRIEF", "1");
	program_add_catcher(&command, batch->job, GATE_VARIABLE);
	child_start(&process->child, &command);
}

static void process_drop(struct process *process)
{
	struct parts *parts[] = { &process->global, &process->setup, &process->test, &process->outside };

	child_drop(&process->child);
	fd_drop(&process->listener);
	fd_drop(&process->stream);
	fd_drop(&process->flags);
	lines_drop(&process->events);
	free(process->group);
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		parts_drop(parts[i]);
}

/* The program has ended without reaching a test. */
static void explain_no_test(struct process *process)
{
	struct batch *batch = process->batch;
	const struct lease *lease = channel_next(batch->prefix);
	SCOPED(str) char *words = child_last_words(&process->child);
	SCOPED(str) char *problem = xasprintf("it ran no test: %s", str_or(process->global.message, words));

	if (!lease)
		return;
	if (!process->has_ended) {
		channel_uncollectable(json_str(batch->job, "file"), problem, true);
		return;
	}
	bool is_explained = process->global.kind;

	/* Those after the first few may not have been in its filter. */
	for (long left = process->left ? process->left : 1; left > 0 && (lease = channel_next(batch->prefix)); left--) {
		if (!is_explained) {
			channel_vanish(lease, "the program no longer has this test");
			continue;
		}
		begin_node(process, lease);
		find_kind(process, &process->global, batch->node);
		bool is_skip = process->global.kind == PART_SKIP;

		if (!is_skip)
			channel_phase("setup", "failed", process->global.message, process->global.traceback.data);
		else
			channel_phase("call", "skipped", process->global.message, NULL);
		channel_end(0);
		str_assign(&batch->node, NULL);
	}
}

static void conclude(struct process *process)
{
	struct batch *batch = process->batch;
	int status = process->child.status;

	if (batch->node)
		die_like(&process->child);
	if (!batch->nodes_begun) {
		explain_no_test(process);
		return;
	}
	fail_session(process, &process->outside, "the program's teardown");
	channel_close();
	if (WIFSIGNALED(status) || (status && !process->has_failed))
		die_like(&process->child);
}

/* Its order is not the batch's. */
static void run_first_alone(struct batch *batch)
{
	const struct lease *lease = batch->node ? NULL : channel_next(batch->prefix);
	SCOPED(process) struct process process = { batch, .listener = -1, .stream = -1, .flags = -1 };

	if (!lease && !batch->node)
		return;
	batch->is_alone = batch->node;
	if (batch->is_alone)
		channel_send("surveying", NULL);
	start(&process, lease ? lease->id : batch->node, NULL);
	follow(&process);
	if (!process.is_unwanted) {
		conclude(&process);
		return;
	}
	if (!batch->node && (lease = channel_next(batch->prefix)) && !batch->nodes_begun)
		begin_node(&process, lease);
	if (batch->node) {
		channel_phase("setup", "failed", "the program runs other tests than --gtest_filter names", NULL);
		channel_end(0);
	}
}

void gtest_run(const cJSON *job, const struct program *program, const char *suite, double limit)
{
	struct batch batch = { job, program, xasprintf("%s::", suite), limit };
	const struct lease *first = channel_next(batch.prefix);
	struct process process = { &batch };

	if (first) {
		channel_prepare(true);
		start(&process, first->id, channel_upcoming());
		follow(&process);
		if (!process.is_unwanted)
			conclude(&process);
		process_drop(&process);
	}
	if (process.is_unwanted && (batch.node || !batch.nodes_begun))
		run_first_alone(&batch);
	free(batch.node);
	free(batch.prefix);
	string_index_drop(&batch.known_skips);
}
