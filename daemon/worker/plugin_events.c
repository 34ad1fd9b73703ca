#include "daemon/worker/plugin_events.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/gpu/faults.h"
#include "daemon/worker/describe.h"
#include "proto/limits.h"

static const double EXIT_GRACE = 10, LONG_EXIT_GRACE = 30, SHORTEST_TEARDOWN = 10, DRIVER_GRACE = 60;

static char *take_output(struct test_process *process, size_t limit)
{
	SCOPED(capture) struct capture segment = segments_take(&process->segments);

	return segment.total ? capture_text(&segment, limit, &process->worker->secrets) : NULL;
}

static char *bounded(const struct test_process *process, const char *text, size_t limit)
{
	return bounded_text(text, limit, &process->worker->secrets);
}

static void keep_cited(struct test_process *process, const struct account *account)
{
	const char *texts[] = { account->message, account->traceback, account->output };

	if (!outcome_is_failure(account->outcome) && !str_or(account->traceback, NULL))
		return;
	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		scratch_keep_cited(&process->worker->scratch, process->share, texts[i]);
}

static void tell_daemon(struct test_process *process, struct message *message)
{
	message->process = process->id;
	keep_cited(process, &message->account);
	worker_send(process->worker, message);
}

static bool finds_disk_full(struct test_process *process, const char *last_words)
{
	bool is_full = scratch_is_full(&process->worker->scratch, last_words);

	process->found_disk_full |= is_full;
	return is_full;
}

/* Ends the process if it may have been at work on other code. */
static bool turns_out_stale(struct test_process *process)
{
	bool is_stale = doubt_process(&process->worker->doubts, &process->baseline);

	if (is_stale)
		process_cut_short(process, CUT_STALE, process->is_only_process);
	return is_stale;
}

static void excuse_if_stale(struct test_process *process)
{
	const struct message *so_far = process->attempt.report;
	enum outcome outcome = so_far->account.outcome;

	if (outcome == OUTCOME_PASSED || !outcome_is_verdict(outcome) ||
	    !doubt_node(&process->worker->doubts, &process->baseline, so_far->attempt.key, outcome_is_failure(outcome)))
		return;
	attempt_excuse(&process->attempt, CAUSE_ENVIRONMENT, "the interpreter or the project changed under it");
	process->waits = false;
	process_cut_short(process, CUT_STALE, process->is_only_process);
}

static enum waiting decide_waiting(struct test_process *process)
{
	const struct message *so_far = process->attempt.report;

	if (gpu_error_sticks(so_far->account.message) || gpu_error_sticks(process->attempt.traceback.data))
		return WAITING_SPOILED;
	process->failure_is_excused &= str_equal(process->failure, so_far->account.message) && !so_far->disk_full;
	str_assign(&process->failure, so_far->account.message);
	if (!process->failure_is_excused || process->stopping)
		return WAITING_FIT;
	process_proceed(process, true);
	return WENT_ON;
}

static void send_attempt(struct test_process *process, double duration, pid_t stuck)
{
	struct worker *worker = process->worker;
	struct message *so_far = process->attempt.report;
	bool failed = outcome_is_failure(so_far->account.outcome);
	bool keeps_all = so_far->account.outcome >= OUTCOME_FAILED || so_far->attempt.reruns.count;
	SCOPED(str) char *printed = take_output(process, keeps_all ? MAX_OUTPUT_BYTES : MAX_PASSING_OUTPUT_BYTES);
	SCOPED(buf) struct buf output = { 0 };

	buf_puts(&output, printed);
	if (output.len && worker->kernel_lines.len && !str_ends(output.data, "\n"))
		buf_putc(&output, '\n');
	text_add_utf8(&output, buf_str(&worker->kernel_lines), worker->kernel_lines.len);
	buf_drop(&worker->kernel_lines);
	so_far->disk_full = failed && finds_disk_full(process, process->attempt.traceback.data);
	so_far->attempt.stuck = stuck;
	so_far->attempt.duration = duration;
	so_far->attempt.waits = process->waits ? decide_waiting(process) : NOT_WAITING;
	so_far->timeout = process->node_limit;
	worker_scan_output(worker, printed, failed);
	SCOPED(message) struct message *message = attempt_take(&process->attempt, &worker->secrets);

	message->account.output = output.len ? buf_take(&output) : NULL;
	process->has_failed |= failed;
	tell_daemon(process, message);
}

static double take_leased(struct test_process *process, int key)
{
	for (size_t i = process->leased_first; i < process->leased_first + process->leased_count; i++) {
		double timeout = process->leased[i].timeout;

		if (process->leased[i].key != key)
			continue;
		process->leased[i] = process->leased[process->leased_first++];
		process->leased_count--;
		return timeout;
	}
	return process->node_timeout;
}

static void forget_stacks(struct test_process *process)
{
	capture_drop(&process->stack_dump);
	if (process->hang_analysis.samples && !process->is_sampling) {
		hang_analysis_drop(&process->hang_analysis);
		process->hang_analysis = (struct hang_analysis){ 0 };
	}
}

static void on_start(struct test_process *process, const cJSON *event)
{
	int key = (int)json_int(event, "key", 0);

	process->phase = PHASE_IN_NODE;
	process->is_preparing = false;
	process->node_began = mono_now();
	process->node_limit = process->node_timeout = take_leased(process, key);
	/* A careful node waits for the daemon's commit, which is not its own time. */
	watchdog_arm(&process->watchdog, json_bool(event, "careful") ? INFINITY : process->node_timeout);
	forget_stacks(process);
	attempt_begin(&process->attempt, key, wall_now());
	pid_t pid = (pid_t)json_int(event, "pid", 0), own = process->tree ? tree_pid(process->tree) : process->end.pid;

	tell_daemon(process, &(struct message){ .type = MESSAGE_STARTED,
						.pid = pid ? pid : own,
						.timeout = process->node_limit,
						.attempt.key = key });
}

/* The driver or the runner has ended a test at its limit, and the process goes on. */
static void hear_timeout(struct test_process *process, const cJSON *phase)
{
	SCOPED(str) char *message = describe_timeout(process);
	SCOPED(str) char *stacks = process->hang_analysis.samples ? describe_stacks(process) : NULL;

	attempt_cut(&process->attempt, OUTCOME_TIMEDOUT, CAUSE_NONE, message,
		    str_or(stacks, json_str(phase, "traceback")));
}

/* A test that is a child of the driver has died, and the driver goes on. */
static void hear_crash(struct test_process *process, const cJSON *phase)
{
	enum cause cause = cause_of_status((int)json_int(phase, "status", 0));
	SCOPED(str) char *message = xasprintf("the process ended with %s", CAUSE_NAMES[cause]);

	if (process->tree)
		tree_take_crash(process->tree, &process->end.crash);
	SCOPED(str) char *stacks = describe_stacks(process);

	attempt_cut(&process->attempt, OUTCOME_FAILED, cause, str_or(json_str(phase, "message"), message), stacks);
	stacks_drop(&process->end.crash);
	process->end.crash = (struct stacks){ 0 };
}

static void on_phase(struct test_process *process, const cJSON *event)
{
	const char *outcome = json_str(event, "outcome");

	if (str_equal(outcome, "timedout"))
		hear_timeout(process, event);
	else if (json_get(event, "status"))
		hear_crash(process, event);
	else
		attempt_add_phase(&process->attempt, event, &process->worker->secrets);
	if (str_equal(outcome, "rerun"))
		watchdog_arm(&process->watchdog, process->watchdog.limit);
}

static void on_limit(struct test_process *process, const cJSON *event)
{
	double seconds = json_num(event, "seconds", 0), before = process->node_limit;

	if (json_bool(event, "by_driver")) {
		process->node_limit = seconds > 0 ? seconds : INFINITY;
		watchdog_arm(&process->watchdog, process->node_limit + json_num(event, "grace", DRIVER_GRACE));
	} else if (seconds > 0 && json_num(event, "instead_of", 0) == process->node_timeout) {
		/* A limit that nobody chose gives way to the test's own. */
		watchdog_arm(&process->watchdog, process->node_limit = seconds);
	} else {
		watchdog_shorten(&process->watchdog, seconds);
		process->node_limit = fmin(process->node_limit, process->watchdog.limit);
	}
	if (process->node_limit != before)
		tell_daemon(process, &(struct message){ .type = MESSAGE_VITALS,
							.timeout = process->node_limit,
							.vitals.cores = -1 });
}

/* The project's limit was for the test's body alone, so its teardown has ours. */
static void on_limit_over(struct test_process *process, const cJSON *event)
{
	watchdog_arm(&process->watchdog, process->node_timeout);
}

static void on_sample(struct test_process *process, const cJSON *event)
{
	process_sample(process);
}

static void on_preparing(struct test_process *process, const cJSON *event)
{
	process->is_preparing = true;
	watchdog_arm(&process->watchdog, json_bool(event, "is_limited") ? process->collect_timeout : INFINITY);
}

/* The node is over, and this is not its time. */
static void on_surveying(struct test_process *process, const cJSON *event)
{
	watchdog_arm(&process->watchdog, process->collect_timeout);
}

static void on_end(struct test_process *process, const cJSON *event)
{
	double claimed = json_num(event, "duration", 0);

	process->waits = json_bool(event, "waits");
	attempt_complete(&process->attempt, json_bool(event, "proven"));
	bool has_passed = process->attempt.report->account.outcome == OUTCOME_PASSED;

	excuse_if_stale(process);
	send_attempt(process, fmax(0, fmin(claimed, mono_now() - process->began)), 0);
	process->phase = PHASE_BETWEEN_NODES;
	process_expect_progress(process);
	if (has_passed && process->leased_count && doubt_after_pass(&process->worker->doubts, &process->baseline))
		process_cut_short(process, CUT_STALE, true);
}

static void on_vanished(struct test_process *process, const cJSON *event)
{
	struct attempt vanished;

	attempt_begin(&vanished, (int)json_int(event, "key", 0), wall_now());
	attempt_cut(&vanished, OUTCOME_MISSED, CAUSE_VANISHED, json_str(event, "message"), NULL);
	SCOPED(message) struct message *message = attempt_take(&vanished, &process->worker->secrets);

	take_leased(process, message->attempt.key);
	tell_daemon(process, message);
	process_expect_progress(process);
}

static void relay(struct test_process *process, const cJSON *event)
{
	SCOPED(message) struct message *message = message_decode(event);
	SCOPED(str) char *note = message->type == MESSAGE_SUITE ? (char *)message->suite.note : NULL;

	if (note)
		message->suite.note = bounded(process, note, MAX_MESSAGE_BYTES);
	tell_daemon(process, message);
}

static void on_collecting(struct test_process *process, const cJSON *event)
{
	free(take_output(process, 0));
	watchdog_arm(&process->watchdog, process->collect_timeout);
	relay(process, event);
}

static void on_uncollectable(struct test_process *process, const cJSON *event)
{
	if (turns_out_stale(process))
		return;
	SCOPED(str) char *output = take_output(process, MAX_OUTPUT_BYTES);
	SCOPED(str) char *text = bounded(process, json_str(event, "message"), MAX_MESSAGE_BYTES);
	SCOPED(str) char *traceback = bounded(process, json_str(event, "traceback"), MAX_TRACEBACK_BYTES);

	tell_daemon(process,
		    &(struct message){ .type = MESSAGE_UNCOLLECTABLE,
				       .file = json_str(event, "file"),
				       .account = { .message = text, .traceback = traceback, .output = output } });
	if (json_bool(event, "fatal"))
		process_cut_short(process, CUT_FINISHED, false);
}

static void on_collected(struct test_process *process, const cJSON *event)
{
	if (turns_out_stale(process))
		return;
	relay(process, event);
	if (json_bool(event, "stays"))
		return; /* It goes on to run the tests, and says `ready` next. */
	process->phase = PHASE_EXITING;
	process_cut_short(process, CUT_FINISHED, false);
}

static void on_ready(struct test_process *process, const cJSON *event)
{
	free(take_output(process, 0));
	process->phase = PHASE_BETWEEN_NODES;
	process_expect_progress(process);
	tell_daemon(process, &(struct message){ .type = MESSAGE_READY,
						.sees_no_gpu = json_bool(event, "sees_no_gpu"),
						.marks = json_str(event, "marks"),
						.memory = json_num(event, "memory", 0),
						.seconds = mono_now() - process->began });
}

static void on_closing(struct test_process *process, const cJSON *event)
{
	process->phase = PHASE_TEARING_DOWN;
	process->leased_count = 0;
	watchdog_arm(&process->watchdog, fmax(process->node_timeout, SHORTEST_TEARDOWN));
}

static void send_session_failure(struct test_process *process, const char *text, const char *details)
{
	SCOPED(str) char *message = bounded(process, text, MAX_MESSAGE_BYTES);
	SCOPED(str) char *traceback = bounded(process, details, MAX_SESSION_DETAIL_BYTES);
	struct err ignored;

	/* Nothing will try the session again, so a mere doubt must not hide this. */
	if (doubts_find_project(&process->worker->doubts, &ignored) < 0)
		return;
	tell_daemon(process, &(struct message){ .type = MESSAGE_SESSION_FAILURE,
						.account = { .message = message, .traceback = traceback },
						.disk_full = finds_disk_full(process, details) });
}

static void on_session_failure(struct test_process *process, const cJSON *event)
{
	/* Within a node, the output is the node's. */
	SCOPED(str) char *output = process->phase == PHASE_IN_NODE ? NULL : take_output(process, MAX_MESSAGE_BYTES);
	const char *said = output ? str_or(str_trim(output), NULL) : NULL;
	SCOPED(str) char *text = xasprintf("pytest ended with status %ld%s%s", json_int(event, "status", 1),
					   said ? ": " : ", and gave no reason", str_or(said, ""));

	if (said || !json_bool(event, "if_said"))
		send_session_failure(process, str_or(json_str(event, "message"), text),
				     str_or(json_str(event, "traceback"), json_str(event, "message") ? said : NULL));
}

static void on_done(struct test_process *process, const cJSON *event)
{
	process->exit_status = (int)json_int(event, "status", 0);
	process->phase = PHASE_EXITING;
	watchdog_arm(&process->watchdog, process->is_only_process ? LONG_EXIT_GRACE : EXIT_GRACE);
	/* Its exit handlers are the project's to run, and the next process must not start beside them. */
	if (process->is_only_process)
		return;
	/* The interpreter takes seconds to exit, and after a failure the retry is waiting. */
	if (process->has_failed)
		process_cut_short(process, CUT_FINISHED, false);
	else
		relay(process, event);
}

void events_handle_after_cut(struct test_process *process, const cJSON *event)
{
	const char *type = json_str(event, "type");

	if (str_equal(type, "interrupted") || str_equal(type, "closing"))
		process->ctrl_c.is_tearing_down = true;
	else if (str_equal(type, "done"))
		process_kill_within(process, process->is_only_process ? EXIT_GRACE : 0);
}

void events_handle(struct test_process *process, const cJSON *event)
{
	static const struct {
		const char *type;
		enum process_phase phase;
		void (*handle)(struct test_process *process, const cJSON *event);
	} handlers[] = {
		{ "start", PHASE_BETWEEN_NODES, on_start },
		{ "end", PHASE_IN_NODE, on_end },
		{ "phase", PHASE_IN_NODE, on_phase },
		{ "limit", PHASE_IN_NODE, on_limit },
		{ "limit_over", PHASE_IN_NODE, on_limit_over },
		{ "sample", PHASE_IN_NODE, on_sample },
		{ "surveying", PHASE_IN_NODE, on_surveying },
		{ "preparing", PHASE_BETWEEN_NODES, on_preparing },
		{ "uncollectable", PHASE_BETWEEN_NODES, on_uncollectable },
		{ "session_failure", PHASE_BETWEEN_NODES, on_session_failure },
		{ "unread", PHASE_IN_NODE, relay },
		{ "vanished", PHASE_BETWEEN_NODES, on_vanished },
		{ "vanished", PHASE_IN_NODE, on_vanished },
		{ "wants_all", PHASE_BETWEEN_NODES, relay },
		{ "widen", PHASE_BETWEEN_NODES, relay },
		{ "widen", PHASE_IN_NODE, relay },
		{ "session_failure", PHASE_IN_NODE, on_session_failure },
		{ "session_failure", PHASE_TEARING_DOWN, on_session_failure },
		{ "session_failure", PHASE_COLLECTING, on_session_failure },
		{ "closing", PHASE_BETWEEN_NODES, on_closing },
		{ "done", PHASE_TEARING_DOWN, on_done },
		{ "ready", PHASE_COLLECTING, on_ready },
		{ "collecting", PHASE_COLLECTING, on_collecting },
		{ "uncollectable", PHASE_COLLECTING, on_uncollectable },
		{ "suite", PHASE_COLLECTING, relay },
		{ "collected", PHASE_COLLECTING, on_collected },
	};

	for (size_t i = 0; i < ARRAY_LEN(handlers); i++) {
		if (handlers[i].phase == process->phase && str_equal(handlers[i].type, json_str(event, "type"))) {
			handlers[i].handle(process, event);
			return;
		}
	}
}

static bool missed_deadline(const struct test_process *process)
{
	return process->cut == CUT_DEADLINE;
}

static void report_cut_node(struct test_process *process, const char *explanation, const char *stacks)
{
	struct attempt *attempt = &process->attempt;

	if (process->cut == CUT_INTERRUPTED)
		attempt_cut(attempt, OUTCOME_INTERRUPTED, process->cut_cause, explanation, NULL);
	else if (missed_deadline(process) || process->cut == CUT_BLOCKED)
		attempt_cut(attempt, OUTCOME_TIMEDOUT, CAUSE_NONE, explanation, stacks);
	else
		attempt_cut(attempt, OUTCOME_FAILED,
			    process->cut == CUT_OVERLONG ? CAUSE_NONE : cause_of_status(process->end.status),
			    explanation, stacks);
	double duration = missed_deadline(process) ? process->node_limit : mono_now() - process->node_began;

	if (process->cut != CUT_BLOCKED && !process->end.stuck.pid)
		excuse_if_stale(process);
	send_attempt(process, duration, process->end.stuck.pid);
}

static enum ending ending_of(const struct test_process *process)
{
	if (process->cut == CUT_STALE)
		return ENDING_STALE;
	if (process->cut == CUT_INTERRUPTED)
		return ENDING_INTERRUPTED;
	if (process->phase >= PHASE_TEARING_DOWN || process->cut == CUT_FINISHED)
		return missed_deadline(process) ? ENDING_HUNG : ENDING_FINISHED;
	return ENDING_DIED;
}

/*
 * Whether the process ended, outside any test, in a way that would have failed the suite's own runner.
 *
 * SIGKILL and SIGTERM usually come from outside, and say nothing of the tests. But once the runner's one process is
 * tearing down, no other will make the checks that it was kept from, so its end cannot be passed over.
 */
static bool ended_badly(const struct test_process *process)
{
	int status = process->end.status;
	bool is_closing = process->phase >= PHASE_TEARING_DOWN;

	if (process->cut != CUT_NONE || !process->has_lease)
		return process->phase == PHASE_TEARING_DOWN && missed_deadline(process);
	if (!is_closing && process->phase != PHASE_BETWEEN_NODES)
		return false;
	if (WIFSIGNALED(status))
		return (WTERMSIG(status) != SIGKILL && WTERMSIG(status) != SIGTERM) ||
		       (is_closing && process->is_only_process);
	return WEXITSTATUS(status) && WEXITSTATUS(status) != process->exit_status;
}

static void report_bad_end(struct test_process *process, const char *explanation, const char *stacks,
			   const char *output)
{
	SCOPED(str) char *last_words = text_last_line(output);
	SCOPED(str) char *text = xasprintf(
		"%s, %s%s%s", process->phase == PHASE_BETWEEN_NODES ? "between two tests" : "after the last test",
		explanation, *last_words ? ": " : "", last_words);
	SCOPED(str) char *details = xasprintf("%s%s", stacks, str_or(output, ""));

	send_session_failure(process, text, details);
}

/* It, or a compiler that it left behind, may have died holding a lock; or they may be what fills the disk. */
static bool may_have_spoiled_caches(const struct test_process *process)
{
	bool was_idle = process->phase == PHASE_BETWEEN_NODES || process->phase == PHASE_EXITING;

	return (!was_idle && !process->is_spare) || (process->has_failed && process->cut != CUT_FINISHED) ||
	       process->found_disk_full;
}

struct message *events_conclude(struct test_process *process)
{
	struct worker *worker = process->worker;
	SCOPED(str) char *explanation = describe_end(process);
	SCOPED(str) char *stacks = describe_stacks(process);
	pid_t blocked = process->cut == CUT_BLOCKED ? process->watchdog.blocked.pid : 0;

	worker_read_kernlog(worker);
	if (process->phase == PHASE_IN_NODE)
		report_cut_node(process, explanation, stacks);
	else if (ending_of(process) == ENDING_DIED)
		turns_out_stale(process);
	SCOPED(str) char *output = take_output(process, MAX_OUTPUT_BYTES);

	if (ended_badly(process))
		report_bad_end(process, explanation, stacks, output);
	finds_disk_full(process, output);
	if (may_have_spoiled_caches(process))
		scratch_abandon_caches(&worker->scratch);
	return message_copy(&(struct message){
		.type = MESSAGE_ENDED,
		.process = process->id,
		.account = { .message = explanation, .traceback = stacks, .output = output },
		.disk_full = process->found_disk_full,
		.stuck = process->end.stuck.pid,
		.stuck_start = process->end.stuck.start_ticks,
		.ended = { .how = ending_of(process), .leaked = process->end.leaked, .blocked = blocked } });
}
