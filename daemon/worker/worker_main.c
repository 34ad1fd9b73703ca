/* worker_main.c - the worker's loop: the daemon's orders, the heartbeat, and the close of the campaign's window. */
#include <unistd.h>

#include "common/clock.h"
#include "daemon/stacks/print.h"
#include "daemon/worker/process.h"
#include "daemon/worker/self.h"
#include "daemon/worker/task.h"
#include "proto/limits.h"

static const double HEARTBEAT = 2;

struct command_run {
	struct worker *worker;
	long id;
	struct scratch_share *share; /* NULL unless the command is `neutral` */
};

static uv_timer_t ticker;
static uv_prepare_t flusher;
static uv_signal_t terminate;
static double closes_at, kill_at; /* by the wall clock; 0 if the window never closes */
static enum cause closing_cause;
static double last_order, last_heartbeat, last_tick;

static void close_window(struct worker *worker)
{
	double time_left = kill_at - wall_now();

	LIST_EACH(process, worker->processes) {
		process_interrupt(process, closing_cause, time_left > 0);
		process_kill_within(process, time_left);
	}
	task_cancel_all();
}

/* Kills all that is running. The loop ends when the last of it is gone. */
static void shut_down(void *owner, bool line_too_long)
{
	struct worker *worker = owner;

	if (!worker->daemon)
		return;
	link_close(&worker->daemon);
	LIST_EACH(process, worker->processes)
		process_interrupt(process, CAUSE_NONE, false);
	task_cancel_all();
	uv_close((uv_handle_t *)&ticker, NULL);
	uv_close((uv_handle_t *)&flusher, NULL);
	uv_close((uv_handle_t *)&terminate, NULL);
}

/* Slurm and systemd signal the tests along with the worker, and their deaths must not be reported as failures. */
static void on_terminate(uv_signal_t *signal, int number)
{
	shut_down(signal->data, false);
}

static void on_tick(uv_timer_t *timer)
{
	struct worker *worker = timer->data;
	double now = mono_now(), until_close = closes_at > 0 ? closes_at - wall_now() : INFINITY;

	/* If the worker itself was stopped, that time does not count as the daemon's silence. */
	if (now - last_tick > 2 * HEARTBEAT)
		last_order = now;
	last_tick = now;
	if (worker->setup && worker->setup->daemon_silence > 0 && now - last_order > worker->setup->daemon_silence) {
		shut_down(worker, false);
		return;
	}
	if (until_close <= 0)
		close_window(worker);
	if (now - last_heartbeat >= HEARTBEAT) {
		last_heartbeat = now;
		worker_read_kernlog(worker);
		worker_send(worker, &(struct message){ .type = MESSAGE_HEARTBEAT });
	}
	start_timer(timer, on_tick, until_close > 0 ? fmin(until_close, 1) : 1);
}

static void on_command_done(void *owner, const struct task_result *result)
{
	SCOPED(mem) struct command_run *run = owner;
	struct worker *worker = run->worker;
	/* If the environment has changed, a failed check says nothing about the GPU. */
	bool is_stale =
		!result->ok && !result->cancelled && !result->stuck.pid && env_watch_check_command(&worker->env_watch);

	if (run->share) {
		scratch_release(run->share);
		scratch_sweep(&worker->scratch, worker->loop, NULL, NULL);
	}
	worker_read_kernlog(worker);
	if (is_stale)
		worker_send(worker, &(struct message){ .type = MESSAGE_STALE });
	worker_send(worker, &(struct message){ .type = MESSAGE_COMMAND_DONE,
					       .process = run->id,
					       .seconds = result->seconds,
					       .stuck = result->stuck.pid,
					       .stuck_start = result->stuck.start_ticks,
					       .command = { .ok = result->ok,
							    .cancelled = result->cancelled || is_stale,
							    .problem = result->problem,
							    .out = result->out } });
}

static void run_command(struct worker *worker, long id, const struct command_order *command)
{
	struct command_run *run = NEW(struct command_run, .worker = worker, .id = id);
	SCOPED(strv) struct strv env = env_with(&worker->env, command->env.items);

	if (command->neutral)
		run->share = scratch_share(&worker->scratch, id, true, &env);
	task_start(worker->loop,
		   &(struct task_spec){ .argv = &command->argv,
					.env = &env,
					.cwd = command->neutral ? "/" : worker->setup->dir,
					.input = command->input,
					.timeout = command->timeout,
					.secrets = &worker->secrets,
					.has_our_limits = true },
		   on_command_done, run);
}

struct stack_request {
	struct worker *worker;
	const struct test_process *process; /* NULL if it had ended; otherwise it outlives the sampling */
	long number;
};

static void send_stacks(void *owner, struct stacks *stacks)
{
	SCOPED(mem) struct stack_request *request = owner;
	SCOPED(buf) struct buf text = { 0 };

	if (request->process)
		rank_watch_label(&request->process->execution.ranks, stacks);
	print_native_stacks(&text, stacks);
	print_python_stacks(&text, stacks);
	trim_runner_frames(&text);
	SCOPED(str) char *shown =
		bounded_text(text.len ? text.data + 1 : "", MAX_LIVE_STACKS_BYTES, &request->worker->secrets);

	worker_send(request->worker,
		    &(struct message){ .type = MESSAGE_INSPECTED, .text = shown, .inspected.number = request->number });
}

/* A cursor is "PID:POSITION". The pid is the worker's, so that a cursor from an earlier worker is ignored. */
static void send_output(struct worker *worker, const struct order *order)
{
	const struct recent *recent = &worker->recent;
	SCOPED(str) char *prefix = xasprintf("%d:", getpid());
	SCOPED(str) char *earlier = NULL;
	size_t position = recent->test_begins;

	if (str_starts(order->inspect.cursor, prefix))
		position = (size_t)fmin((double)strtoul(order->inspect.cursor + strlen(prefix), NULL, 10),
					(double)recent->end);
	if (position < recent->test_begins)
		earlier = recent_text(recent, &position, recent->test_begins, false, &worker->secrets);
	SCOPED(str) char *text = recent_text(recent, &position, recent->end, true, &worker->secrets);
	SCOPED(str) char *cursor = xasprintf("%s%zu", prefix, position);

	worker_send(worker,
		    &(struct message){
			    .type = MESSAGE_INSPECTED,
			    .text = text,
			    .inspected = { .number = order->inspect.number, .earlier = earlier, .cursor = cursor } });
}

/* Answers `campaign tail` or `campaign stack`. `process` is NULL if it has ended. */
static void inspect(struct worker *worker, struct test_process *process, const struct order *order)
{
	if (process)
		process_drain(process);
	if (!order->inspect.stacks) {
		send_output(worker, order);
		return;
	}
	struct stack_request *request =
		NEW(struct stack_request, .worker = worker, .process = process, .number = order->inspect.number);

	if (process)
		tree_sample(process->tree, 0, send_stacks, request);
	else
		send_stacks(request, &(struct stacks){ .problem = "the process has ended" });
}

static struct test_process *find_process(const struct worker *worker, long id)
{
	LIST_EACH(process, worker->processes)
		if (process->id == id && process->tree)
			return process;
	return NULL;
}

static void on_order(void *owner, char *line, size_t length)
{
	struct worker *worker = owner;
	SCOPED(json) cJSON *object = json_parse(line);
	SCOPED(order) struct order *order = order_decode(object);
	struct test_process *process = find_process(worker, order->process);

	last_order = mono_now();
	if (!worker->setup) {
		if (order->type == ORDER_SETUP)
			worker_set_up(worker, object);
	} else if (order->type == ORDER_WINDOW) {
		closes_at = order->window.closes;
		kill_at = order->window.kill_at;
		closing_cause = order->window.cause;
		start_timer(&ticker, on_tick, 0);
	} else if (order->type == ORDER_START) {
		process_start(worker, order);
	} else if (order->type == ORDER_COMMAND) {
		run_command(worker, order->process, &order->command);
	} else if (order->type == ORDER_CANCEL_COMMANDS) {
		task_cancel_all();
	} else if (order->type == ORDER_INSPECT) {
		inspect(worker, process, order);
	} else if (process && order->type == ORDER_LEASE) {
		process_lease(process, order);
	} else if (process && order->type == ORDER_PROCEED) {
		process_proceed(process, order->is_waived);
	} else if (process && order->type == ORDER_STOP) {
		process_stop(process);
	} else if (process && order->type == ORDER_INTERRUPT) {
		process_interrupt(process, order->interrupt.cause, order->interrupt.gently);
	}
}

static void flush_messages(uv_prepare_t *prepare)
{
	struct worker *worker = prepare->data;

	link_flush(worker->daemon);
}

int worker_main(void)
{
	static const struct link_handlers handlers = { .line = on_order, .ended = shut_down };
	SCOPED(worker) struct worker worker = { .loop = uv_default_loop(), .kernlog.fd = -1 };

	worker.daemon = link_new(worker.loop, false, MAX_WORKER_LINE_BYTES, &handlers, &worker);
	if (uv_guess_handle(STDIN_FILENO) != UV_NAMED_PIPE || uv_pipe_open(&worker.daemon->in, STDIN_FILENO) < 0 ||
	    uv_pipe_open(&worker.daemon->out, STDOUT_FILENO) < 0) {
		fputs("campaignd worker: only the daemon starts a worker\n", stderr);
		_exit(2);
	}
	uv_timer_init(worker.loop, &ticker);
	uv_prepare_init(worker.loop, &flusher);
	uv_signal_init(worker.loop, &terminate);
	ticker.data = flusher.data = terminate.data = &worker;
	last_order = last_heartbeat = last_tick = mono_now();
	start_timer(&ticker, on_tick, 1);
	uv_prepare_start(&flusher, flush_messages);
	uv_signal_start(&terminate, on_terminate, SIGTERM);
	link_resume(worker.daemon);
	uv_run(worker.loop, UV_RUN_DEFAULT);
	return 0;
}
