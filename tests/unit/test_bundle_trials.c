#include "common/fs.h"
#include "daemon/triage/reproduced.h"
#include "daemon/worker/call_log.h"
#include "tests/unit/unit.h"

static void feed(struct call_log *log, const char *text)
{
	call_log_add(log, text, strlen(text));
}

TEST(a_log_becomes_its_distinct_commands)
{
	SCOPED(call_log) struct call_log log = { .library = "MIOpen", .tool = "MIOpenDriver" };
	SCOPED(library_logs) struct library_logs logs = { 0 };
	const char *text = "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver conv -n 1 \r\n\nother text\n"
			   "MIOpenDriver conv -n 2\nMIOpenDriver is a tool\nMIOpenDriver conv -MIOpenDriver conv -n 1\n"
			   "MIOpenDriver conv -n 3 -cut off by a cra";

	for (const char *at = text; *at; at++)
		call_log_add(&log, at, 1);
	call_log_summarise(&log, &(struct strv){ 0 }, &logs);
	const struct logged_call *calls = logs.libraries.items->calls.items;

	assert_int_equal(logs.libraries.items->calls.count, 2);
	assert_string_equal(calls[0].line, "MIOpenDriver conv -n 1");
	assert_true(calls[0].count == 2 && calls[0].is_last && calls[1].count == 1 && !calls[1].is_last);
}

TEST(a_log_is_bounded_and_keeps_its_last_call)
{
	SCOPED(call_log) struct call_log log = { .library = "rocBLAS", .tool = "rocblas-bench" };
	SCOPED(library_logs) struct library_logs logs = { 0 };

	feed(&log, "rocblas-bench -f ");
	for (int i = 0; i < LONGEST_LOGGED_LINE; i++)
		feed(&log, "long");
	feed(&log, "\n");
	for (int i = 0; i < MOST_LOGGED_LINES + 10; i++)
		feed(&log, FORMATTED("./rocblas-bench -m %d\n", i));
	call_log_summarise(&log, &(struct strv){ 0 }, &logs);
	const struct library_log *summary = logs.libraries.items;

	assert_int_equal(summary->calls.count, MOST_LOGGED_LINES + 1);
	assert_int_equal(summary->omitted, 10);
	assert_true(summary->calls.items[MOST_LOGGED_LINES].is_last);
	assert_string_equal(summary->calls.items[MOST_LOGGED_LINES].line, "rocblas-bench -m 2009");
}

static bool prints(const char *cause, const char *message, const char *traceback, const char *output)
{
	return script_reproduces(
		&(struct result_row){
			.outcome = OUTCOME_FAILED, .cause = cause, .message = message, .traceback = traceback },
		&(struct result_row){
			.outcome = OUTCOME_FAILED, .message = "the process ended with exit 1", .output = output });
}

TEST(a_script_must_print_the_same_error)
{
	const char *error = "RuntimeError: no solution for 405 in /tmp/a/b.so";

	assert_true(prints(NULL, error, NULL, "E   RuntimeError: no solution for 64 in /x/b.so\n"));
	assert_false(
		prints(NULL, error, NULL, "  raise RuntimeError('no solution for 405')\nE   ImportError: torch\n"));
	assert_true(prints(NULL, "assert 1 == 2", ">   assert f() == g()\nE   assert 1 == 2",
			   "    assert f() == g()\n           ^^^^^^^^^^\nAssertionError\n"));
	assert_true(prints(NULL, "Expected equality of these values:\n  a\n  b", NULL,
			   "t.cpp:3: Failure\nExpected equality of these values:\n  a\n"));
	assert_true(prints(NULL, "wrong sum (exit 3)", NULL, "1/1 Test #1: sum ...***Failed\nwrong sum\n"));
}

TEST(a_crash_must_be_the_same_crash)
{
	const char *message = "the process ended with SIGSEGV";

	assert_true(prints("SIGSEGV", message, NULL, "1/1 Test #1: sum ...***Exception: SegFault"));
	assert_false(prints("SIGSEGV", message, NULL, "1/1 Test #1: sum ...Subprocess aborted***Exception:"));
	assert_false(prints("exit 3", "the process ended with exit 3", NULL, "1 failed"));
	assert_false(prints("exit 13", "the process ended with exit 13", NULL, "1 failed"));
	assert_true(prints("exit 1", "the process ended with exit 1", NULL, ""));
}

RUN(CASE(a_log_becomes_its_distinct_commands), CASE(a_log_is_bounded_and_keeps_its_last_call),
    CASE(a_script_must_print_the_same_error), CASE(a_crash_must_be_the_same_crash))
