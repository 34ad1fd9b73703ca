/*
 * plugin_events.c - handles the events that the plugin, or a driver, sends. docs/internals/worker-protocol.md lists
 * them.
 */
#include "common/clock.h"
#include "daemon/worker/process.h"
#include "proto/limits.h"

static const double EXIT_GRACE = 10, LONG_EXIT_GRACE = 30, SHORTEST_TEARDOWN = 10, DRIVER_GRACE = 60;

/* Removes a test from those that are still to run, and returns its timeout. */
static double take_leased(struct test_process *process, int key)
{
	struct leased *tests = process->leased.items;

	for (size_t i = process->leased_first; i < process->leased_first + process->leased.count; i++) {
		double timeout = tests[i].timeout;

		if (tests[i].key != key)
			continue;
		tests[i] = tests[process->leased_first++];
		process->leased.count--;
		return timeout;
	}
	return process->test_timeout;
}

static void on_start(struct test_process *process, const cJSON *event)
{
	int key = (int)json_int(event, "key", 0), pid = (int)json_int(event, "pid", 0);

	process->phase = PHASE_IN_TEST;
	process->is_preparing = false;
	process->test_began = mono_now();
	process->test_limit = process->test_timeout = take_leased(process, key);
	/* A "careful" test waits until the daemon has stored its start. Its time runs only from `proceed`. */
	watchdog_arm(&process->watchdog, json_bool(event, "careful") ? INFINITY : process->test_timeout);
	capture_drop(&process->stack_dump);
	if (!process->is_sampling)
		hang_analysis_drop(&process->analysis);
	execution_begin(&process->execution, key, wall_now());
	if (!pid)
		pid = process->tree ? tree_pid(process->tree) : process->end.pid;
	process_report(process, &(struct message){ .type = MESSAGE_STARTED,
						   .pid = pid,
						   .timeout = process->test_limit,
						   .attempt.key = key });
}

/* The driver or the suite's runner has ended a test at its limit, and the process goes on. */
static void on_timeout(struct test_process *process, const cJSON *phase)
{
	SCOPED(str) char *message = process_describe_timeout(process);
	SCOPED(str) char *stacks = process->analysis.samples ? process_describe_stacks(process) : NULL;

	execution_cut(&process->execution, OUTCOME_TIMEDOUT, CAUSE_NONE, message,
		      str_or(stacks, json_str(phase, "traceback")));
}

/* A test that is a child of the driver has died, and the driver goes on. */
static void on_crash(struct test_process *process, const cJSON *phase)
{
	enum cause cause = cause_of_status((int)json_int(phase, "status", 0));
	SCOPED(str) char *message = xasprintf("the process ended with %s", CAUSE_NAMES[cause]);

	if (process->tree)
		process->end.crash = tree_take_crash(process->tree);
	SCOPED(str) char *stacks = process_describe_stacks(process);

	execution_cut(&process->execution, OUTCOME_FAILED, cause, str_or(json_str(phase, "message"), message), stacks);
	stacks_drop(&process->end.crash);
}

static void take_crashes_of_ranks(struct test_process *process)
{
	if (!process->execution.ranks.members.count)
		return;
	SCOPED(stacks) struct stacks crashes =
		process->tree ? tree_take_crash(process->tree) : stacks_take(&process->end.crash);

	rank_watch_take_crashes(&process->execution.ranks, &crashes);
}

static void on_phase(struct test_process *process, const cJSON *event)
{
	const char *outcome = json_str(event, "outcome");

	take_crashes_of_ranks(process);
	if (str_equal(outcome, "timedout"))
		on_timeout(process, event);
	else if (json_get(event, "status"))
		on_crash(process, event);
	else
		execution_add_phase(&process->execution, event, &process->worker->secrets);
	if (str_equal(outcome, "rerun"))
		watchdog_arm(&process->watchdog, process->watchdog.limit);
}

/* The test has a time limit of its own. */
static void on_limit(struct test_process *process, const cJSON *event)
{
	double seconds = json_num(event, "seconds", 0), before = process->test_limit;

	if (json_get(event, "at_least")) {
		/* The suite ends such a test itself, so our limit must come later. One that the project has set stays.
		 */
		if (before == process->test_timeout) {
			process->test_limit = fmax(before, json_num(event, "at_least", 0));
			watchdog_arm(&process->watchdog, process->test_limit);
		}
	} else if (json_bool(event, "by_driver")) {
		process->test_limit = seconds > 0 ? seconds : INFINITY;
		watchdog_arm(&process->watchdog, process->test_limit + json_num(event, "grace", DRIVER_GRACE));
	} else if (seconds > 0 && json_num(event, "instead_of", 0) == process->test_timeout) {
		/* Our limit is only the default, so the test's own replaces it even if that is longer. */
		process->test_limit = seconds;
		watchdog_arm(&process->watchdog, seconds);
	} else {
		watchdog_shorten(&process->watchdog, seconds);
		process->test_limit = fmin(process->test_limit, process->watchdog.limit);
	}
	if (process->test_limit != before)
		process_report(process, &(struct message){ .type = MESSAGE_VITALS,
							   .timeout = process->test_limit,
							   .vitals.cores = -1 });
}

/* The project's limit covered only the body of the test. Our own applies to its teardown. */
static void on_limit_over(struct test_process *process, const cJSON *event)
{
	watchdog_arm(&process->watchdog, process->test_timeout);
}

static void on_sample(struct test_process *process, const cJSON *event)
{
	process_sample(process);
}

static void on_ranks(struct test_process *process, const cJSON *event)
{
	rank_watch_update(&process->execution.ranks, event);
}

/* PyTorch is about to give up on the test's ranks, and waits until their stacks are taken. */
static void on_ranks_hung(struct test_process *process, const cJSON *event)
{
	process->execution.ranks.hung_after = json_num(event, "seconds", 0);
	process->execution.ranks.has_hung = true;
	process_sample(process);
}

static void on_keeper_caught_up(void *owner, struct stacks *none)
{
	process_send(owner, message_new("proceed"));
}

/*
 * The stacks of the crashes come from the keeper, and may not have been read yet. It answers in order, so we ask it for
 * those of a rank that is gone, and let the test end when the answer is here.
 */
static void on_ranks_crashed(struct test_process *process, const cJSON *event)
{
	const struct rank *crashed = rank_watch_first_crashed(&process->execution.ranks);

	if (crashed && process->tree)
		tree_sample(process->tree, crashed->pid, on_keeper_caught_up, process);
	else
		process_send(process, message_new("proceed"));
}

static void on_unusable(struct test_process *process, const cJSON *event)
{
	process->execution.spoils_process = true;
}

/* PyTorch reports a hung or crashed rank as an ordinary failure, if at all. */
static void account_for_ranks(struct test_process *process)
{
	struct execution *execution = &process->execution;

	if (execution->ranks.has_hung && execution->report->observation.outcome == OUTCOME_FAILED) {
		SCOPED(str) char *message = process_describe_timeout(process);
		SCOPED(str) char *stacks = process_describe_stacks(process);

		execution_blame_hang(execution, message, stacks);
	}
	if (execution->ranks.has_hung && !process->is_sampling)
		hang_analysis_drop(&process->analysis);
	take_crashes_of_ranks(process);
	execution_add_crashed_ranks(execution);
}

static void on_preparing(struct test_process *process, const cJSON *event)
{
	process->is_preparing = true;
	watchdog_arm(&process->watchdog, json_bool(event, "is_limited") ? process->collect_timeout : INFINITY);
}

/* The test is over, and the plugin is gathering facts for a diagnosis. The test's limit does not apply to that. */
static void on_surveying(struct test_process *process, const cJSON *event)
{
	watchdog_arm(&process->watchdog, process->collect_timeout);
}

static void on_end(struct test_process *process, const cJSON *event)
{
	process->waits = json_bool(event, "waits");
	execution_complete(&process->execution, json_bool(event, "proven"));
	account_for_ranks(process);
	bool has_passed = process->execution.report->observation.outcome == OUTCOME_PASSED;

	process_discount_if_stale(process);
	process_report_attempt(process, fmax(0, fmin(json_num(event, "duration", 0), mono_now() - process->began)));
	process->phase = PHASE_BETWEEN_TESTS;
	process_expect_progress(process);
	if (has_passed && process->leased.count &&
	    env_watch_check_after_pass(&process->worker->env_watch, &process->baseline))
		process_cut_short(process, CUT_STALE, true);
}

/* A leased test will not run in this process: it was not collected there, or pytest has stopped early. */
static void on_vanished(struct test_process *process, const cJSON *event)
{
	struct execution vanished;

	execution_begin(&vanished, (int)json_int(event, "key", 0), wall_now());
	execution_cut(&vanished, OUTCOME_MISSED, CAUSE_VANISHED, json_str(event, "message"), NULL);
	SCOPED(message) struct message *message = execution_take(&vanished, &process->worker->secrets);

	take_leased(process, message->attempt.key);
	process_report(process, message);
	process_expect_progress(process);
}

/* Passes on an event that has the same form as the message for the daemon. */
static void relay(struct test_process *process, const cJSON *event)
{
	SCOPED(message) struct message *message = message_decode(event);

	process_report(process, message);
}

/* The reasons of skips are the project's own text, which may be long or hold a secret. */
static void on_suite(struct test_process *process, const cJSON *event)
{
	SCOPED(message) struct message *message = message_decode(event);
	SCOPED(str) char *note = (char *)message->suite.note;

	if (note)
		message->suite.note = process_bounded_text(process, note, MAX_MESSAGE_BYTES);
	JSON_EACH(skip, message->suite.lifted) {
		SCOPED(str) char *reason = process_bounded_text(process, json_str(skip, "reason"), MAX_MESSAGE_BYTES);

		json_set_str(skip, "reason", reason);
	}
	process_report(process, message);
}

static void on_collecting(struct test_process *process, const cJSON *event)
{
	free(process_take_output(process, 0));
	watchdog_arm(&process->watchdog, process->collect_timeout);
	relay(process, event);
}

static void on_uncollectable(struct test_process *process, const cJSON *event)
{
	if (process_end_if_stale(process))
		return;
	SCOPED(str) char *output = process_take_output(process, MAX_OUTPUT_BYTES);
	SCOPED(str) char *text = process_bounded_text(process, json_str(event, "message"), MAX_MESSAGE_BYTES);
	SCOPED(str) char *traceback = process_bounded_text(process, json_str(event, "traceback"), MAX_TRACEBACK_BYTES);

	process_report_logs(process);
	process_report(process, &(struct message){
					.type = MESSAGE_UNCOLLECTABLE,
					.file = json_str(event, "file"),
					.observation = { .message = text, .traceback = traceback, .output = output } });
	if (json_bool(event, "fatal"))
		process_cut_short(process, CUT_FINISHED, false);
}

static void on_collected(struct test_process *process, const cJSON *event)
{
	if (process_end_if_stale(process))
		return;
	relay(process, event);
	if (json_bool(event, "stays"))
		return; /* It goes on to run the tests, and sends `ready` next. */
	process->phase = PHASE_EXITING;
	process_cut_short(process, CUT_FINISHED, false);
}

static void on_ready(struct test_process *process, const cJSON *event)
{
	free(process_take_output(process, 0));
	process->phase = PHASE_BETWEEN_TESTS;
	process_expect_progress(process);
	process_report(process, &(struct message){ .type = MESSAGE_READY,
						   .sees_no_gpu = json_bool(event, "sees_no_gpu"),
						   .marks = json_str(event, "marks"),
						   .memory = json_num(event, "memory", 0),
						   .seconds = mono_now() - process->began });
}

static void on_closing(struct test_process *process, const cJSON *event)
{
	process->phase = PHASE_TEARING_DOWN;
	process->leased.count = 0;
	watchdog_arm(&process->watchdog, fmax(process->test_timeout, SHORTEST_TEARDOWN));
}

static void on_session_failure(struct test_process *process, const cJSON *event)
{
	/* During a test, the output belongs to that test's attempt. */
	SCOPED(str) char *output =
		process->phase == PHASE_IN_TEST ? NULL : process_take_output(process, MAX_MESSAGE_BYTES);
	const char *printed = output ? str_or(str_trim(output), NULL) : NULL, *message = json_str(event, "message");
	SCOPED(str) char *text = xasprintf("pytest ended with status %ld%s%s", json_int(event, "status", 1),
					   printed ? ": " : ", and gave no reason", str_or(printed, ""));

	if (printed || !json_bool(event, "if_said"))
		process_report_session_failure(process, str_or(message, text),
					       str_or(json_str(event, "traceback"), message ? printed : NULL));
}

static void on_done(struct test_process *process, const cJSON *event)
{
	process->exit_status = (int)json_int(event, "status", 0);
	process->phase = PHASE_EXITING;
	watchdog_arm(&process->watchdog, process->is_only_process ? LONG_EXIT_GRACE : EXIT_GRACE);
	/* The project's exit handlers must run, and `done` would let the daemon start the next process beside them. */
	if (process->is_only_process)
		return;
	/* The interpreter takes seconds to exit. After a failure a retry is waiting, so the process is killed. */
	if (process->has_failed)
		process_cut_short(process, CUT_FINISHED, false);
	else
		relay(process, event);
}

void process_handle_event(struct test_process *process, const cJSON *event)
{
	static const struct {
		const char *type;
		unsigned phases; /* In any other phase the event is ignored. */
		void (*handle)(struct test_process *process, const cJSON *event);
	} handlers[] = {
		{ "start", PHASE_BETWEEN_TESTS, on_start },
		{ "end", PHASE_IN_TEST, on_end },
		{ "phase", PHASE_IN_TEST, on_phase },
		{ "limit", PHASE_IN_TEST, on_limit },
		{ "limit_over", PHASE_IN_TEST, on_limit_over },
		{ "sample", PHASE_IN_TEST, on_sample },
		{ "ranks", PHASE_IN_TEST, on_ranks },
		{ "ranks_hung", PHASE_IN_TEST, on_ranks_hung },
		{ "ranks_crashed", PHASE_IN_TEST, on_ranks_crashed },
		{ "unusable", PHASE_IN_TEST, on_unusable },
		{ "surveying", PHASE_IN_TEST, on_surveying },
		{ "unread", PHASE_IN_TEST, relay },
		{ "preparing", PHASE_BETWEEN_TESTS, on_preparing },
		{ "wants_all", PHASE_BETWEEN_TESTS, relay },
		{ "vanished", PHASE_BETWEEN_TESTS | PHASE_IN_TEST, on_vanished },
		{ "widen", PHASE_BETWEEN_TESTS | PHASE_IN_TEST, relay },
		{ "session_failure", ~(unsigned)PHASE_EXITING, on_session_failure },
		{ "closing", PHASE_BETWEEN_TESTS, on_closing },
		{ "done", PHASE_TEARING_DOWN, on_done },
		{ "ready", PHASE_COLLECTING, on_ready },
		{ "collecting", PHASE_COLLECTING, on_collecting },
		{ "uncollectable", PHASE_COLLECTING | PHASE_BETWEEN_TESTS, on_uncollectable },
		{ "suite", PHASE_COLLECTING, on_suite },
		{ "collected", PHASE_COLLECTING, on_collected },
	};
	const char *type = json_str(event, "type");

	ARRAY_EACH(handler, handlers, ARRAY_LEN(handlers))
		if ((handler->phases & process->phase) && str_equal(handler->type, type))
			handler->handle(process, event);
}
