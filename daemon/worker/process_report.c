/* process_report.c - composes the messages that tell the daemon how a test, or a whole test process, has ended. */
#include <sys/wait.h>

#include "common/clock.h"
#include "daemon/gpu/faults.h"
#include "daemon/stacks/print.h"
#include "daemon/worker/process.h"
#include "proto/limits.h"

char *process_bounded_text(const struct test_process *process, const char *text, size_t limit)
{
	return bounded_text(text, limit, &process->worker->secrets);
}

char *process_take_output(struct test_process *process, size_t limit)
{
	SCOPED(capture) struct capture segment = segments_take(&process->segments);

	return segment.total ? capture_text(&segment, limit, &process->worker->secrets) : NULL;
}

char *process_describe_timeout(const struct test_process *process)
{
	struct short_text limit = format_duration(rank_watch_limit(&process->execution.ranks, process_limit(process)));

	if (!process->analysis.samples)
		return xasprintf("timed out after %s", limit.text);
	return xasprintf("timed out after %s, %s", limit.text, hang_analysis_summary(&process->analysis));
}

static char *describe_end(const struct test_process *process)
{
	if (process->cut == CUT_DEADLINE)
		return process_describe_timeout(process);
	if (process->cut == CUT_BLOCKED)
		return xasprintf("process %d stayed blocked in the kernel (state D)", process->watchdog.blocked.pid);
	if (process->cut == CUT_OVERLONG)
		return xasprintf("it sent its worker a line longer than the limit of %d MiB",
				 MAX_WORKER_LINE_BYTES >> 20);
	if (process->cut == CUT_INTERRUPTED)
		return xasprintf("interrupted: %s", str_or(CAUSE_NAMES[process->cut_cause], "stop"));
	return xasprintf("the process ended with %s", CAUSE_NAMES[cause_of_status(process->end.status)]);
}

static void print_hang(struct buf *out, const struct test_process *process)
{
	const struct hang_analysis *analysis = &process->analysis;

	rank_watch_print_odd(out, &process->execution.ranks, &analysis->stacks,
			     (struct rank_activity){ .has_moved = analysis->has_moved,
						     .is_busy = analysis->is_busy,
						     .was_printing = analysis->was_printing });
	hang_analysis_print_finding(analysis, out);
	print_native_stacks(out, &process->analysis.stacks);
	if (!process->wave_dump_deadline &&
	    strstr(str_or(env_get(&process->worker->env, "HSA_TOOLS_LIB"), ""), "rocm-debug-agent"))
		buf_puts(out, "\nThere is no dump of the GPU's waves: no process has loaded ROCm's debug agent.\n");
	print_python_stacks(out, &process->analysis.stacks);
}

char *process_describe_stacks(const struct test_process *process)
{
	SCOPED(str) char *dump = capture_text(&process->stack_dump, MAX_TRACEBACK_BYTES, &process->worker->secrets);
	SCOPED(buf) struct buf text = { 0 };
	struct stacks latest_crash = stacks_view(&process->end.crash, process->end.crash.processes.count - 1);

	if (process->analysis.samples)
		print_hang(&text, process);
	else
		print_crash(&text, &latest_crash, !*dump);
	if (*dump)
		buf_printf(&text, "\n%s", dump);
	trim_runner_frames(&text);
	if (str_starts(text.data, "\n"))
		buf_consume(&text, 1);
	return process_bounded_text(process, buf_str(&text), MAX_TRACEBACK_BYTES);
}

bool process_end_if_stale(struct test_process *process)
{
	bool is_stale = env_watch_check_process(&process->worker->env_watch, &process->baseline);

	if (is_stale)
		process_cut_short(process, CUT_STALE, process->is_only_process);
	return is_stale;
}

void process_discount_if_stale(struct test_process *process)
{
	const struct message *report = process->execution.report;
	enum outcome outcome = report->observation.outcome;

	if (outcome == OUTCOME_PASSED || !outcome_is_verdict(outcome) ||
	    !env_watch_check_test(&process->worker->env_watch, &process->baseline, report->attempt.key,
				  outcome_is_failure(outcome)))
		return;
	execution_discount(&process->execution, CAUSE_ENVIRONMENT, "the interpreter or the project changed under it");
	process->waits = false;
	process_cut_short(process, CUT_STALE, process->is_only_process);
}

void process_report(struct test_process *process, struct message *message)
{
	const struct observation *observation = &message->observation;

	if (outcome_is_failure(observation->outcome) || str_or(observation->traceback, NULL)) {
		scratch_keep_cited(process->share, observation->message);
		scratch_keep_cited(process->share, observation->traceback);
		scratch_keep_cited(process->share, observation->output);
	}
	message->process = process->id;
	worker_send(process->worker, message);
}

void process_report_logs(struct test_process *process)
{
	SCOPED(message) struct message *logs = library_watch_report(process->libraries, &process->worker->secrets);

	if (logs)
		process_report(process, logs);
}

static bool check_disk_full(struct test_process *process, const char *failure_text)
{
	bool is_full = scratch_is_full(&process->worker->scratch, failure_text);

	process->found_disk_full |= is_full;
	return is_full;
}

/* The process has asked whether it may go on after a failure. If that repeats a waived failure, the worker answers. */
static enum waiting decide_waiting(struct test_process *process)
{
	const struct message *report = process->execution.report;

	if (gpu_error_is_sticky(report->observation.message) || gpu_error_is_sticky(process->execution.traceback.data))
		return WAITING_UNUSABLE;
	process->failure_is_waived &=
		str_equal(process->last_failure, report->observation.message) && !report->disk_full;
	str_assign(&process->last_failure, report->observation.message);
	if (!process->failure_is_waived || process->stopping)
		return WAITING_USABLE;
	process_proceed(process, true);
	return CONTINUED_UNASKED;
}

static void report_gpu_fault(struct worker *worker, const char *output, bool test_failed)
{
	SCOPED(str) char *line = worker->setup->gpu ? gpu_fault_line(output) : NULL;
	/* The GPU may have recovered by the next check. Without the kernel log, only the failed test shows a reset. */
	bool is_reset = line && test_failed && worker->kernlog.fd < 0 && runtime_line_is_reset(line);

	if (line)
		worker_send(worker, &(struct message){ .type = MESSAGE_FAULT, .text = line, .is_reset = is_reset });
}

void process_report_attempt(struct test_process *process, double duration)
{
	struct worker *worker = process->worker;
	struct message *report = process->execution.report;
	bool failed = outcome_is_failure(report->observation.outcome);
	bool keeps_all = report->observation.outcome >= OUTCOME_FAILED || report->attempt.reruns.count ||
			 report->observation.cause == CAUSE_RANK_CRASHED;
	SCOPED(str) char *printed =
		process_take_output(process, keeps_all ? MAX_OUTPUT_BYTES : MAX_PASSING_OUTPUT_BYTES);
	SCOPED(buf) struct buf output = { 0 };

	buf_puts(&output, printed);
	if (output.len && worker->kernel_lines.len && !str_ends(output.data, "\n"))
		buf_putc(&output, '\n');
	text_add_utf8(&output, buf_str(&worker->kernel_lines), worker->kernel_lines.len);
	buf_drop(&worker->kernel_lines);
	report->disk_full = failed && check_disk_full(process, process->execution.traceback.data);
	report->attempt.duration = duration;
	if (process->execution.spoils_process && process->cut == CUT_NONE)
		report->attempt.waits = WAITING_UNUSABLE;
	else
		report->attempt.waits = process->waits ? decide_waiting(process) : NOT_WAITING;
	report->timeout = process->test_limit;
	report_gpu_fault(worker, printed, failed);
	SCOPED(message) struct message *message = execution_take(&process->execution, &worker->secrets);

	message->observation.output = output.len ? buf_take(&output) : NULL;
	process->has_failed |= failed;
	/* The logs go first, since the last test's attempt ends a trial. */
	if (!process->leased.count)
		process_report_logs(process);
	process_report(process, message);
}

void process_report_session_failure(struct test_process *process, const char *text, const char *details)
{
	SCOPED(str) char *message = process_bounded_text(process, text, MAX_MESSAGE_BYTES);
	SCOPED(str) char *traceback = process_bounded_text(process, details, MAX_SESSION_DETAIL_BYTES);

	/* A session is never retried, so its failure is dropped only if the project is gone, not if a file changed. */
	if (env_watch_find_project(&process->worker->env_watch, IGNORE_ERROR) < 0)
		return;
	process_report(process, &(struct message){ .type = MESSAGE_SESSION_FAILURE,
						   .observation = { .message = message, .traceback = traceback },
						   .disk_full = check_disk_full(process, details) });
}

static void report_unfinished_test(struct test_process *process, const char *explanation, const char *stacks)
{
	struct execution *execution = &process->execution;

	if (process->cut == CUT_INTERRUPTED)
		execution_cut(execution, OUTCOME_INTERRUPTED, process->cut_cause, explanation, NULL);
	else if (process->cut == CUT_DEADLINE || process->cut == CUT_BLOCKED)
		execution_cut(execution, OUTCOME_TIMEDOUT, CAUSE_NONE, explanation, stacks);
	else if (process->cut == CUT_OVERLONG)
		execution_cut(execution, OUTCOME_FAILED, CAUSE_NONE, explanation, stacks);
	else
		execution_cut(execution, OUTCOME_FAILED, cause_of_status(process->end.status), explanation, stacks);
	if (process->cut == CUT_DEADLINE)
		execution_add_crashed_ranks(execution);
	double duration = process->cut == CUT_DEADLINE ? process->test_limit : mono_now() - process->test_began;

	execution->report->attempt.stuck = process->end.stuck.pid;
	if (process->cut != CUT_BLOCKED && !process->end.stuck.pid)
		process_discount_if_stale(process);
	process_report_attempt(process, duration);
}

static enum ending ending_of(const struct test_process *process)
{
	if (process->cut == CUT_STALE)
		return ENDING_STALE;
	if (process->cut == CUT_INTERRUPTED)
		return ENDING_INTERRUPTED;
	if (process->phase >= PHASE_TEARING_DOWN || process->cut == CUT_FINISHED)
		return process->cut == CUT_DEADLINE ? ENDING_HUNG : ENDING_FINISHED;
	return ENDING_DIED;
}

/*
 * Whether the process ended, outside any test, in a way that would have failed the suite's own runner.
 *
 * SIGKILL and SIGTERM usually come from outside, and say nothing about the tests. They count only if they hit the
 * suite's only process during its teardown, since no other process will make the checks that it has missed.
 */
static bool ended_badly(const struct test_process *process)
{
	int status = process->end.status;
	bool is_closing = process->phase >= PHASE_TEARING_DOWN;

	if (process->cut != CUT_NONE || !process->has_lease)
		return process->phase == PHASE_TEARING_DOWN && process->cut == CUT_DEADLINE;
	if (!is_closing && process->phase != PHASE_BETWEEN_TESTS)
		return false;
	if (WIFSIGNALED(status))
		return (WTERMSIG(status) != SIGKILL && WTERMSIG(status) != SIGTERM) ||
		       (is_closing && process->is_only_process);
	return WEXITSTATUS(status) && WEXITSTATUS(status) != process->exit_status;
}

static void report_bad_end(struct test_process *process, const char *explanation, const char *stacks,
			   const char *output)
{
	const char *when = process->phase == PHASE_BETWEEN_TESTS ? "between two tests" : "after the last test";
	SCOPED(str) char *last_line = text_last_line(output);
	SCOPED(str) char *text = xasprintf("%s, %s%s%s", when, explanation, *last_line ? ": " : "", last_line);
	SCOPED(str) char *details = xasprintf("%s%s", stacks, str_or(output, ""));

	process_report_session_failure(process, text, details);
}

/* The process, or a compiler that it started, may have died holding a lock. The caches may also be filling the disk. */
static bool needs_new_caches(const struct test_process *process)
{
	bool was_idle = process->phase == PHASE_BETWEEN_TESTS || process->phase == PHASE_EXITING;

	return (!was_idle && !process->is_spare) || (process->has_failed && process->cut != CUT_FINISHED) ||
	       process->found_disk_full;
}

struct message *process_conclude(struct test_process *process)
{
	rank_watch_take_crashes(&process->execution.ranks, &process->end.crash);
	SCOPED(str) char *explanation = describe_end(process);
	SCOPED(str) char *stacks = process_describe_stacks(process);
	pid_t blocked = process->cut == CUT_BLOCKED ? process->watchdog.blocked.pid : 0;

	worker_read_kernlog(process->worker);
	if (process->phase == PHASE_IN_TEST)
		report_unfinished_test(process, explanation, stacks);
	else if (ending_of(process) == ENDING_DIED)
		process_end_if_stale(process);
	SCOPED(str) char *output = process_take_output(process, MAX_OUTPUT_BYTES);

	if (ended_badly(process))
		report_bad_end(process, explanation, stacks, output);
	check_disk_full(process, output);
	if (needs_new_caches(process))
		scratch_abandon_caches(&process->worker->scratch);
	return message_copy(&(struct message){
		.type = MESSAGE_ENDED,
		.process = process->id,
		.observation = { .message = explanation, .traceback = stacks, .output = output },
		.disk_full = process->found_disk_full,
		.stuck = process->end.stuck.pid,
		.stuck_start = process->end.stuck.start_ticks,
		.ended = { .how = ending_of(process), .leaked = process->end.leaked, .blocked = blocked } });
}
