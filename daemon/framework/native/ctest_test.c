#include "daemon/framework/native/ctest_test.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "daemon/stacks/sampler.h"

static const double TEARDOWN_GRACE = 10, KILL_AGAIN_AFTER = 1;
enum { POLL_INTERVAL_MS = 20 };

void test_begin(struct ctest_test *test, const struct lease *lease, pid_t pid)
{
	test->our_limit = lease->timeout;
	test->is_our_limit_chosen = !lease->is_default_timeout;
	test->has_begun = true;
	channel_begin(lease, pid);
	test->began = mono_now();
}

static void drop_run(struct ctest_test *test)
{
	buf_drop(&test->run.last_line);
	free(test->run.remark);
	free(test->run.verdict);
	test->run = (struct ctest_try){ 0 };
}

void test_prepare_run(struct ctest_test *test)
{
	if (test->has_begun && test_has_failed(test)) {
		SCOPED(str) char *explanation = test_explain(test);

		channel_phase("call", "rerun", explanation, NULL);
	}
	drop_run(test);
	test->run.deadline = INFINITY;
}

/* ctest enforces its own limit. We enforce ours if the test has none, or if the user chose a shorter one. */
static void set_limit(struct ctest_test *test, double ctest_limit)
{
	bool has_own = ctest_limit < CTEST_NO_LIMIT;
	double theirs = has_own && ctest_limit > 0 ? ctest_limit : INFINITY;
	double ours = has_own && !test->is_our_limit_chosen ? INFINITY : test->our_limit;

	test->run.deadline = ours < theirs ? test->run.started + ours : INFINITY;
	if (test->has_begun)
		channel_limit(fmin(ours, theirs), true);
}

static ino_t pipe_inode(pid_t pid, const char *fd)
{
	struct stat status;

	return stat(FORMATTED("/proc/%d/fd/%s", pid, fd), &status) == 0 && S_ISFIFO(status.st_mode) ? status.st_ino : 0;
}

void test_start_clock(struct ctest_test *test, pid_t pid)
{
	test->run.pid = pid;
	test->run.output_pipe = pipe_inode(pid, "1");
	test->run.started = mono_now();
	/* The property comes first: ctest prints whole seconds, and CMake 4 its longest limit for a TIMEOUT of 0. */
	set_limit(test, json_num(test->entry->properties, "TIMEOUT", test->run.ctest_limit));
}

static void on_output(struct ctest_test *test, const char *line)
{
	static const char CHANGED[] = "Test timeout changed to ";
	const cJSON *after_match = json_get(test->entry->properties, "TIMEOUT_AFTER_MATCH");

	if (after_match && str_starts(line, CHANGED) && !test->run.hit_our_limit) {
		set_limit(test, json_num(after_match, "timeout", strtod(line + strlen(CHANGED), NULL)));
		return;
	}
	if (test->has_begun)
		fd_write_all(STDOUT_FILENO, line, strlen(line));
	if (line[strspn(line, " \t\n")]) {
		buf_truncate(&test->run.last_line, 0);
		buf_puts(&test->run.last_line, line);
	}
}

/* ctest pads its messages, and breaks some into lines. The caller frees the result. */
static char *on_one_line(const char *text)
{
	SCOPED(strv) struct strv words = { 0 };

	strv_split(&words, text, " \n");
	return strv_join(&words, " ");
}

/* The message is like "   Passed    0.01 sec\n" or "***Failed  Error regular expression found...  0.01 sec\n". */
static void on_verdict(struct ctest_test *test, const char *message)
{
	const char *end = message + strlen(message) - strlen(" sec\n");

	while (end > message && strchr("0123456789.", end[-1]))
		end--;
	SCOPED(str) char *words = xstrndup(message, (size_t)(end - message));

	test->run.verdict = on_one_line(words + strspn(words, "*"));
	test->run.deadline = INFINITY;
	/* There is no CTEST_KILLS if the test has exited and only a child of it keeps its output open. */
	if (str_starts(test->run.verdict, "Timeout"))
		test_take_stacks(test);
}

void test_handle_message(struct ctest_test *test, const char *message)
{
	static const char COMPUTED[] = "Test timeout computed to be: ";
	char *rest;

	if (strtol(message, &rest, 10) == test->number && str_starts(rest, ": ")) {
		if (test->run.pid)
			on_output(test, rest + 2);
		else if (str_starts(rest + 2, COMPUTED))
			test->run.ctest_limit = strtod(rest + 2 + strlen(COMPUTED), NULL);
	} else if ((str_starts(message, "   Passed") || str_starts(message, "***")) && str_ends(message, " sec\n")) {
		on_verdict(test, message);
	} else if (str_ends(message, "\n")) {
		str_assign_owned(&test->run.remark, on_one_line(message));
	}
}

void test_take_stacks(struct ctest_test *test)
{
	if (test->has_begun && !test->run.has_stacks)
		channel_take_stacks();
	test->run.has_stacks = true;
}

static bool holds_output(const struct ctest_test *test, pid_t pid)
{
	SCOPED(strv) struct strv fds = { 0 };

	fs_list(FORMATTED("/proc/%d/fd", pid), &fds);
	STRV_EACH(fd, &fds)
		if (test->run.output_pipe && pipe_inode(pid, fd) == test->run.output_pipe)
			return true;
	return false;
}

/*
 * Signals the test and its descendants, but not a server that a fixture started. SIGKILL also goes to any orphan that
 * has the test's output open, since ctest would wait for it.
 */
static void signal_test(const struct ctest_test *test, int signal_number)
{
	SCOPED(process_list) struct process_list own = { 0 };
	SCOPED(process_list) struct process_list all = { 0 };
	struct process first = { 0 };

	if (!test->run.has_exited && process_read(test->run.pid, &first)) {
		proctree_descendants(first.pid, &own);
		*ARRAY_PUSH(own.items, own.count) = first;
	}
	proctree_descendants(getpid(), &all);
	ARRAY_EACH(process, all.items, all.count)
		if (signal_number == SIGKILL && !str_equal(process->name, DRIVER_NAME) &&
		    holds_output(test, process->pid))
			*ARRAY_PUSH(own.items, own.count) = *process;
	proctree_signal(&own, signal_number);
}

void test_note_exit(struct ctest_test *test, int status)
{
	test->run.has_exited = true;
	test->run.status = status;
	if (test->run.hit_our_limit)
		test->run.deadline = mono_now();
}

double test_enforce_limit(struct ctest_test *test)
{
	if (!test->run.pid)
		return INFINITY;
	if (mono_now() >= test->run.deadline) {
		bool is_gentle = !test->run.hit_our_limit && !test->run.has_exited;

		test_take_stacks(test);
		test->run.hit_our_limit = true;
		signal_test(test, is_gentle ? SIGINT : SIGKILL);
		test->run.deadline = mono_now() + (is_gentle ? TEARDOWN_GRACE : KILL_AGAIN_AFTER);
	}
	return test->run.deadline - mono_now();
}

void test_abandon(struct ctest_test *test)
{
	double deadline = mono_now() + TEARDOWN_GRACE;
	struct process process;

	if (!test->run.pid || test->run.verdict)
		return;
	while (!test->run.has_exited && process_read(test->run.pid, &process) && mono_now() < deadline)
		poll(NULL, 0, POLL_INTERVAL_MS);
	signal_test(test, SIGKILL);
}

static bool is_skipped(const struct ctest_test *test)
{
	return str_starts(test->run.verdict, "Skipped") || str_equal(test->run.verdict, "Not Run (Disabled)");
}

bool test_has_failed(const struct ctest_test *test)
{
	return test->run.hit_our_limit || !(str_equal(test->run.verdict, "Passed") || is_skipped(test));
}

char *test_explain(const struct ctest_test *test)
{
	const char *verdict = test->run.verdict;

	if (test->run.hit_our_limit || str_starts(verdict, "Timeout"))
		return xstrdup("it timed out");
	if (!verdict)
		return xstrdup("ctest itself ended while this test ran");
	if (str_equal(verdict, "Not Run (Disabled)"))
		return xstrdup("it is disabled");
	if (str_starts(verdict, "Not Run"))
		return xasprintf("ctest did not run it: %s", str_or(test->run.remark, "it gave no reason"));
	if (str_starts(verdict, "Failed "))
		return xstrdup(verdict + strlen("Failed "));
	if (str_equal(verdict, "Failed") && json_bool(test->entry->properties, "WILL_FAIL"))
		return xstrdup("it succeeded, and has WILL_FAIL");
	return describe_exit(test->run.last_line.data, test->run.status);
}

void test_report(struct ctest_test *test)
{
	const char *verdict = test->run.verdict;
	SCOPED(str) char *explanation = test_explain(test);

	if (test->run.hit_our_limit || str_starts(verdict, "Timeout"))
		channel_phase("call", "timedout", NULL, NULL);
	else if (WIFSIGNALED(test->run.status))
		channel_phase_died(test->run.status);
	else if (is_skipped(test))
		channel_phase("call", "skipped", explanation, NULL);
	else if (test_has_failed(test))
		channel_phase(str_starts(verdict, "Not Run") ? "setup" : "call", "failed", explanation, NULL);
	channel_end(mono_now() - test->began);
}

void test_drop(struct ctest_test *test)
{
	drop_run(test);
	*test = (struct ctest_test){ 0 };
}
