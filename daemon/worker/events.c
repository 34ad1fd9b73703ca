/* Turns the plugin's events, and the end of its process, into messages for the daemon. */
#include <math.h>
#include <string.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "common/regex.h"
#include "common/text.h"
#include "daemon/gpu/faults.h"
#include "daemon/worker/pytest.h"
#include "proto/limits.h"

static const double EXIT_GRACE = 10, SHORTEST_TEARDOWN = 10;

static char *take_output(struct pytest *process, size_t limit)
{
	SCOPED(capture) struct capture segment = segments_take(&process->segments);

	return segment.total ? capture_text(&segment, limit, &process->worker->secrets) : NULL;
}

static void set_bounded(const struct pytest *process, cJSON *message, const char *key, const char *text, size_t limit)
{
	SCOPED(str) char *bounded = bounded_text(text, limit, &process->worker->secrets);

	json_set_str(message, key, bounded);
}

static void send_attempt(struct pytest *process, double duration, pid_t stuck)
{
	struct worker *worker = process->worker;
	cJSON *message = worker_message("attempt", process->id);
	bool failed = outcome_is_failure(process->attempt.outcome);
	bool keeps_all = process->attempt.outcome >= OUTCOME_FAILED || process->attempt.reruns;
	SCOPED(str) char *printed = take_output(process, keeps_all ? MAX_OUTPUT_BYTES : MAX_PASSING_OUTPUT_BYTES);
	SCOPED(buf) struct buf output = { 0 };

	buf_puts(&output, printed);
	if (output.len && worker->kernel_lines.len && !str_ends(output.data, "\n"))
		buf_putc(&output, '\n');
	text_add_utf8(&output, buf_str(&worker->kernel_lines), worker->kernel_lines.len);
	buf_drop(&worker->kernel_lines);
	if (failed && scratch_is_full(&worker->scratch, process->attempt.traceback.data))
		json_set_bool(message, "disk_full", true);
	if (stuck)
		json_set_bool(message, "stuck", true);
	if (process->waits)
		json_set_str(message, "waits",
			     gpu_error_sticks(process->attempt.message) ||
					     gpu_error_sticks(process->attempt.traceback.data)
				     ? "spoiled"
				     : "fit");
	worker_scan_output(worker, printed);
	attempt_write(&process->attempt, message, &worker->secrets);
	json_set_seconds(message, "duration", duration);
	if (output.len)
		json_set_str(message, "output", output.data);
	process->has_failed |= failed;
	worker_send(worker, message);
}

static double take_leased(struct pytest *process, long key)
{
	for (size_t i = 0; i < process->leased_count; i++) {
		double timeout = process->leased[i].timeout;

		if (process->leased[i].key != key)
			continue;
		memmove(&process->leased[i], &process->leased[i + 1],
			(--process->leased_count - i) * sizeof *process->leased);
		return timeout;
	}
	return process->node_timeout;
}

static void on_start(struct pytest *process, const cJSON *event)
{
	long key = json_int(event, "key", 0);
	cJSON *message = worker_message("started", process->id);

	process->phase = PYTEST_IN_NODE;
	process->node_began = mono_now();
	process->node_timeout = take_leased(process, key);
	/* A careful node waits for the daemon's commit, which is not its own time. */
	watchdog_arm(&process->watchdog, json_bool(event, "careful") ? INFINITY : process->node_timeout);
	capture_drop(&process->stack_dump);
	attempt_begin(&process->attempt, key, wall_now());
	json_set_int(message, "key", key);
	worker_send(process->worker, message);
}

static void on_phase(struct pytest *process, const cJSON *event)
{
	attempt_add_phase(&process->attempt, event, &process->worker->secrets);
	if (str_equal(json_str(event, "outcome"), "rerun"))
		watchdog_arm(&process->watchdog, process->watchdog.limit);
}

static void on_limit(struct pytest *process, const cJSON *event)
{
	watchdog_shorten(&process->watchdog, json_num(event, "seconds", 0));
}

static void on_end(struct pytest *process, const cJSON *event)
{
	double claimed = json_num(event, "duration", 0);

	process->waits = json_bool(event, "waits");
	attempt_complete(&process->attempt, json_bool(event, "proven"));
	send_attempt(process, fmax(0, fmin(claimed, mono_now() - process->began)), 0);
	process->phase = PYTEST_BETWEEN_NODES;
	pytest_expect_progress(process);
}

static void on_vanished(struct pytest *process, const cJSON *event)
{
	cJSON *message = worker_message("attempt", process->id);
	struct attempt vanished;

	attempt_begin(&vanished, json_int(event, "key", 0), wall_now());
	take_leased(process, vanished.key);
	attempt_cut(&vanished, OUTCOME_MISSED, "vanished", json_str(event, "message"), NULL);
	attempt_write(&vanished, message, &process->worker->secrets);
	worker_send(process->worker, message);
	pytest_expect_progress(process);
}

static void relay(struct pytest *process, const cJSON *event)
{
	cJSON *message = json_copy(event);

	json_set_int(message, "process", process->id);
	if (json_str(event, "note"))
		set_bounded(process, message, "note", json_str(event, "note"), MAX_MESSAGE_BYTES);
	worker_send(process->worker, message);
}

static void on_collecting(struct pytest *process, const cJSON *event)
{
	free(take_output(process, 0));
	watchdog_arm(&process->watchdog, process->collect_timeout);
	relay(process, event);
}

static void on_uncollectable(struct pytest *process, const cJSON *event)
{
	cJSON *message = worker_message("uncollectable", process->id);
	SCOPED(str) char *output = take_output(process, MAX_OUTPUT_BYTES);

	json_set_str(message, "file", json_str(event, "file"));
	set_bounded(process, message, "message", json_str(event, "message"), MAX_MESSAGE_BYTES);
	set_bounded(process, message, "traceback", json_str(event, "traceback"), MAX_TRACEBACK_BYTES);
	json_set_str(message, "output", output);
	worker_send(process->worker, message);
	if (json_bool(event, "fatal"))
		pytest_cut_short(process, CUT_FINISHED, false);
}

static void on_collected(struct pytest *process, const cJSON *event)
{
	relay(process, event);
	process->phase = PYTEST_EXITING;
	pytest_cut_short(process, CUT_FINISHED, false);
}

static void on_ready(struct pytest *process, const cJSON *event)
{
	cJSON *message = worker_message("ready", process->id);

	free(take_output(process, 0));
	process->phase = PYTEST_BETWEEN_NODES;
	pytest_expect_progress(process);
	json_set_int(message, "count", json_int(event, "count", 0));
	json_set_str(message, "marks", json_str(event, "marks"));
	json_set_num(message, "memory", json_num(event, "memory", 0));
	json_set_seconds(message, "seconds", mono_now() - process->began);
	worker_send(process->worker, message);
}

static void on_closing(struct pytest *process, const cJSON *event)
{
	process->phase = PYTEST_TEARING_DOWN;
	process->leased_count = 0;
	watchdog_arm(&process->watchdog, fmax(process->node_timeout, SHORTEST_TEARDOWN));
}

static void send_session_failure(struct pytest *process, const char *text, const char *details)
{
	cJSON *message = worker_message("session_failure", process->id);

	set_bounded(process, message, "message", text, MAX_MESSAGE_BYTES);
	set_bounded(process, message, "traceback", details, MAX_SESSION_DETAIL_BYTES);
	json_set_bool(message, "disk_full", scratch_is_full(&process->worker->scratch, details));
	worker_send(process->worker, message);
}

static void on_session_failure(struct pytest *process, const cJSON *event)
{
	/* Within a node, the output is the node's. */
	SCOPED(str) char *output = process->phase == PYTEST_IN_NODE ? NULL : take_output(process, MAX_MESSAGE_BYTES);
	const char *said = output ? str_or(str_trim(output), NULL) : NULL;
	SCOPED(str) char *text = xasprintf("pytest ended with status %ld%s%s", json_int(event, "status", 1),
					   said ? ": " : ", and gave no reason", str_or(said, ""));

	if (said || !json_bool(event, "if_said"))
		send_session_failure(process, str_or(json_str(event, "message"), text),
				     str_or(json_str(event, "traceback"), json_str(event, "message") ? said : NULL));
}

static void on_done(struct pytest *process, const cJSON *event)
{
	process->exit_status = (int)json_int(event, "status", 0);
	process->phase = PYTEST_EXITING;
	watchdog_arm(&process->watchdog, EXIT_GRACE);
	/* The interpreter takes seconds to exit, and after a failure the retry is waiting. */
	if (process->has_failed)
		pytest_cut_short(process, CUT_FINISHED, false);
	else
		relay(process, event);
}

void events_handle(struct pytest *process, const cJSON *event)
{
	static const struct {
		const char *type;
		enum pytest_phase phase;
		void (*handle)(struct pytest *process, const cJSON *event);
	} handlers[] = {
		{ "start", PYTEST_BETWEEN_NODES, on_start },
		{ "end", PYTEST_IN_NODE, on_end },
		{ "phase", PYTEST_IN_NODE, on_phase },
		{ "limit", PYTEST_IN_NODE, on_limit },
		{ "vanished", PYTEST_BETWEEN_NODES, on_vanished },
		{ "vanished", PYTEST_IN_NODE, on_vanished },
		{ "widen", PYTEST_BETWEEN_NODES, relay },
		{ "widen", PYTEST_IN_NODE, relay },
		{ "session_failure", PYTEST_IN_NODE, on_session_failure },
		{ "session_failure", PYTEST_TEARING_DOWN, on_session_failure },
		{ "session_failure", PYTEST_COLLECTING, on_session_failure },
		{ "closing", PYTEST_BETWEEN_NODES, on_closing },
		{ "done", PYTEST_TEARING_DOWN, on_done },
		{ "ready", PYTEST_COLLECTING, on_ready },
		{ "collecting", PYTEST_COLLECTING, on_collecting },
		{ "uncollectable", PYTEST_COLLECTING, on_uncollectable },
		{ "suite", PYTEST_COLLECTING, relay },
		{ "collected", PYTEST_COLLECTING, on_collected },
	};

	for (size_t i = 0; i < ARRAY_LEN(handlers); i++) {
		if (handlers[i].phase == process->phase && str_equal(handlers[i].type, json_str(event, "type"))) {
			handlers[i].handle(process, event);
			return;
		}
	}
}

static bool missed_deadline(const struct pytest *process)
{
	return process->cut == CUT_DEADLINE || process->cut == CUT_TAKING_STACKS;
}

static char *explain_end(const struct pytest *process)
{
	if (missed_deadline(process))
		return xasprintf("timed out after %s, %s", format_duration(process->watchdog.limit).text,
				 process->was_busy ? "still using CPU (slow, or spinning)"
						   : "using no CPU (hung, or waiting)");
	if (process->cut == CUT_BLOCKED)
		return xasprintf("process %d stayed blocked in the kernel (state D)", process->watchdog.blocked.pid);
	if (process->cut == CUT_INTERRUPTED)
		return xasprintf("interrupted: %s", str_or(process->cut_cause, "stop"));
	return xasprintf("the process ended with %s", describe_status(process->end.status).text);
}

static void report_cut_node(struct pytest *process, const char *explanation, const char *stacks)
{
	struct attempt *attempt = &process->attempt;

	if (process->cut == CUT_INTERRUPTED)
		attempt_cut(attempt, OUTCOME_INTERRUPTED, process->cut_cause, explanation, NULL);
	else if (missed_deadline(process) || process->cut == CUT_BLOCKED)
		attempt_cut(attempt, OUTCOME_TIMEDOUT, NULL, explanation, stacks);
	else
		attempt_cut(attempt, OUTCOME_FAILED, describe_status(process->end.status).text, explanation, stacks);
	send_attempt(process, missed_deadline(process) ? process->watchdog.limit : mono_now() - process->node_began,
		     process->end.stuck.pid);
}

static const char *name_ending(const struct pytest *process)
{
	if (process->cut == CUT_STALE)
		return "stale";
	if (process->cut == CUT_INTERRUPTED)
		return "interrupted";
	if (process->phase >= PYTEST_TEARING_DOWN || process->cut == CUT_FINISHED)
		return missed_deadline(process) ? "hung" : "finished";
	return "died";
}

/* Every stack ends in the same forty frames of pytest and the plugin. The innermost frame always stays. */
static char *take_stacks(const struct pytest *process)
{
	SCOPED(regex) struct regex *machinery = regex_of(
		"(?m)^  File \".*\\n\\K(?:  File \"(?:[^\"\\n]*/(?:_pytest|pluggy)/|<campaignd>|<string>).*\\n)+");
	SCOPED(str) char *dump = capture_text(&process->stack_dump, MAX_TRACEBACK_BYTES, &process->worker->secrets);
	struct buf stacks = { 0 };

	buf_puts(&stacks, dump);
	regex_replace(machinery, &stacks, "");
	return buf_take(&stacks);
}

/* Plain pytest would have exited so too. SIGKILL and SIGTERM come from outside, and say nothing of the tests. */
static bool ended_badly(const struct pytest *process)
{
	int status = process->end.status;

	if (process->phase < PYTEST_TEARING_DOWN || !process->has_lease || process->cut != CUT_NONE)
		return process->phase == PYTEST_TEARING_DOWN && missed_deadline(process);
	if (WIFSIGNALED(status))
		return WTERMSIG(status) != SIGKILL && WTERMSIG(status) != SIGTERM;
	return WEXITSTATUS(status) && WEXITSTATUS(status) != process->exit_status;
}

static void report_bad_end(struct pytest *process, const char *explanation, const char *stacks, const char *output)
{
	SCOPED(str) char *last_words = text_last_line(output);
	SCOPED(str) char *text =
		xasprintf("after the last test, %s%s%s", explanation, *last_words ? ": " : "", last_words);
	SCOPED(str) char *details = xasprintf("%s%s", stacks, str_or(output, ""));

	send_session_failure(process, text, details);
}

void events_report_end(struct pytest *process)
{
	struct worker *worker = process->worker;
	SCOPED(str) char *explanation = explain_end(process);
	SCOPED(str) char *stacks = take_stacks(process);
	cJSON *message = worker_message("ended", process->id);
	bool was_idle = process->phase == PYTEST_BETWEEN_NODES || process->phase == PYTEST_EXITING;

	worker_read_kernlog(worker);
	if (process->phase == PYTEST_IN_NODE)
		report_cut_node(process, explanation, stacks);
	/* It, or a compiler that it left behind, may have died holding a lock. */
	if ((!was_idle && !process->is_spare) || (process->has_failed && process->cut != CUT_FINISHED))
		worker->scratch.generation++;
	SCOPED(str) char *output = take_output(process, MAX_OUTPUT_BYTES);

	if (ended_badly(process))
		report_bad_end(process, explanation, stacks, output);
	json_set_str(message, "how", name_ending(process));
	json_set_str(message, "message", explanation);
	json_set_str(message, "traceback", stacks);
	json_set_str(message, "output", output);
	json_set(message, "leaked", json_from_strv(&process->end.leaked));
	json_set_bool(message, "disk_full", scratch_is_full(&worker->scratch, output));
	json_set_int(message, "blocked", process->cut == CUT_BLOCKED ? process->watchdog.blocked.pid : 0);
	json_set_int(message, "stuck", process->end.stuck.pid);
	json_set_int(message, "stuck_start", process->end.stuck.start_ticks);
	worker_send(worker, message);
}
