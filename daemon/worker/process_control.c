/*
 * process_control.c - sends orders and signals to a test process.
 *
 * A gentle end imitates Ctrl-C at a terminal, so that fixtures can tear down. The process is told to stop, and its
 * process group gets SIGINT. If it then reports that it is tearing down, it has TIME_TO_TEAR_DOWN for that. If it stays
 * silent, it is stuck in native code or ignores the signal, and its tree gets SIGTERM and then SIGKILL.
 */
#include <unistd.h>

#include "common/clock.h"
#include "daemon/worker/process.h"

static const double TIME_TO_STOP = 0.3, TIME_TO_ANSWER = 3, TIME_TO_TEAR_DOWN = 30, TIME_TO_EXIT = 10;
static const double STACK_DUMP_TIME = 0.3, WAVE_DUMP_TIME = 2, LONGEST_WAVE_DUMP = 20;

void process_write_orders(void *owner)
{
	struct test_process *process = owner;
	struct buf *unsent = &process->unsent_orders;
	ssize_t written = write(process->orders->fd, unsent->data, unsent->len);

	if (written > 0)
		buf_consume(unsent, (size_t)written);
	output_pipe_watch(process->orders, unsent->len ? UV_WRITABLE : 0);
}

void process_send(struct test_process *process, cJSON *order)
{
	json_print(&process->unsent_orders, order);
	buf_putc(&process->unsent_orders, '\n');
	cJSON_Delete(order);
	process_write_orders(process);
}

void process_expect_progress(struct test_process *process)
{
	/* The plugin looks one test ahead, so with a single test leased it waits for more. */
	bool has_work =
		process->stopping || (!process->waits && (process->leased.count >= 2 || process->has_last_lease));

	if (process->phase == PHASE_BETWEEN_TESTS && !process->is_preparing)
		watchdog_arm(&process->watchdog, has_work ? fmin(fmax(process->test_timeout, 10), 60) : INFINITY);
}

void process_proceed(struct test_process *process, bool is_waived)
{
	process->failure_is_waived |= is_waived;
	process_send(process, message_new("proceed"));
	if (process->phase == PHASE_IN_TEST)
		watchdog_arm(&process->watchdog, process->test_timeout);
	process->waits = false;
	process_expect_progress(process);
}

/* A terminal signals the whole foreground group. SIGCONT wakes a test that has stopped itself. */
static void interrupt_group(pid_t pid)
{
	pid_t group = pid ? getpgid(pid) : -1;

	if (group <= 0)
		return;
	pid_t target = group == getpgrp() ? pid : -group;

	kill(target, SIGINT);
	kill(target, SIGCONT);
}

static void send_due_signals(uv_timer_t *timer)
{
	struct test_process *process = timer->data;
	struct ctrl_c *ctrl_c = &process->ctrl_c;
	SCOPED(buf) struct buf events = output_pipe_read(process->events);

	/* If the worker has been held up, the answer to SIGINT may still be in the pipe. */
	lines_feed(&process->event_lines, events.data, events.len);
	process_follow_teardown(process);
	double now = mono_now();

	if (ctrl_c->stage == CTRL_C_KILLED)
		return;
	if (now >= ctrl_c->kill_at) {
		ctrl_c->stage = CTRL_C_KILLED;
		tree_end(process->tree, false);
		return;
	}
	if (ctrl_c->is_tearing_down) {
		ctrl_c->next_stage_at = INFINITY;
	} else if (now >= ctrl_c->next_stage_at && ctrl_c->stage == CTRL_C_SIGNAL_DUE) {
		ctrl_c->stage = CTRL_C_SIGNALLED;
		ctrl_c->next_stage_at = now + TIME_TO_ANSWER;
		interrupt_group(tree_pid(process->tree));
	} else if (now >= ctrl_c->next_stage_at) {
		ctrl_c->stage = CTRL_C_TERMINATED;
		ctrl_c->next_stage_at = INFINITY;
		tree_end(process->tree, true);
	}
	start_timer(timer, send_due_signals, fmin(ctrl_c->next_stage_at, ctrl_c->kill_at) - now);
}

/* While stacks are being sampled the timer is in use, and on_sampled calls this again. */
static void schedule_signals(struct test_process *process)
{
	if (process->tree && process->ctrl_c.stage != CTRL_C_UNUSED && !process->is_sampling)
		start_timer(&process->end_timer, send_due_signals, 0);
}

void process_kill_within(struct test_process *process, double seconds)
{
	process->ctrl_c.kill_at = fmin(process->ctrl_c.kill_at, mono_now() + seconds);
	schedule_signals(process);
}

void process_cut_short(struct test_process *process, enum process_cut cut, bool gently)
{
	process->cut = cut;
	if (!process->tree)
		return;
	process_send(process, message_new("stop")); /* If the test survives the signals, no other must start. */
	if (!gently) {
		tree_end(process->tree, false);
		return;
	}
	process->ctrl_c.stage = CTRL_C_SIGNAL_DUE;
	process->ctrl_c.is_tearing_down |= cut == CUT_INTERRUPTED && process->phase >= PHASE_TEARING_DOWN;
	/* An idle process is about to obey the order, and a signal would only break its teardown. */
	process->ctrl_c.next_stage_at = mono_now() + (process->phase == PHASE_BETWEEN_TESTS ? TIME_TO_STOP : 0);
	process_kill_within(process, TIME_TO_TEAR_DOWN);
}

void process_follow_teardown(struct test_process *process)
{
	for (const char *line; (line = lines_next(&process->event_lines, NULL));) {
		SCOPED(json) cJSON *event = json_parse(line);
		const char *type = json_str(event, "type");

		if (str_equal(type, "interrupted") || str_equal(type, "closing"))
			process->ctrl_c.is_tearing_down = true;
		else if (str_equal(type, "done"))
			process_kill_within(process, process->is_only_process ? TIME_TO_EXIT : 0);
	}
}

static void on_sampled(struct test_process *process)
{
	process->is_sampling = false;
	process_send(process, message_new("proceed"));
	schedule_signals(process);
}

static void on_dumps_written(uv_timer_t *timer)
{
	struct test_process *process = timer->data;
	double now = mono_now();

	if (now < process->wave_dump_deadline && now - process->printed_at < WAVE_DUMP_TIME / 2)
		start_timer(timer, on_dumps_written, WAVE_DUMP_TIME);
	else if (process->is_sampling)
		on_sampled(process);
	else
		process_cut_short(process, process->cut, process->cut == CUT_DEADLINE);
}

/*
 * Asks Python for its stacks if they could not be read from outside, and ROCm's debug agent for the GPU's waves. This
 * comes after the sampling, because a signal may end the very wait that the samples should show.
 */
static void ask_for_dumps(struct test_process *process)
{
	const struct stacks *stacks = &process->analysis.stacks;
	pid_t pid = tree_pid(process->tree);
	double wait = 0;

	if (pid && !(stacks->processes.count && stacks->processes.items->python.count)) {
		kill(pid, SIGRTMIN + 9); /* STACK_DUMP_SIGNAL in channel.py */
		kill(pid, SIGCONT);
		wait = STACK_DUMP_TIME;
	}
	ARRAY_EACH(sampled, stacks->processes.items, stacks->processes.count) {
		if (sampled->has_debug_agent && kill(sampled->pid, SIGQUIT) == 0) {
			process->wave_dump_deadline = mono_now() + LONGEST_WAVE_DUMP;
			wait = WAVE_DUMP_TIME;
		}
	}
	start_timer(&process->end_timer, on_dumps_written, wait);
}

void process_end_hung(struct test_process *process, enum process_cut cut)
{
	process->cut = cut;
	process_send(process, message_new("stop"));
	hang_analysis_begin(process, cut == CUT_DEADLINE, ask_for_dumps);
}

void process_sample(struct test_process *process)
{
	if (!process->tree || process->is_sampling)
		return;
	process->is_sampling = true;
	process->wave_dump_deadline = 0;
	hang_analysis_begin(process, true, process->execution.ranks.has_hung ? ask_for_dumps : on_sampled);
}
