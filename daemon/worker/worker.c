#include "daemon/worker/worker.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/secrets.h"
#include "common/text.h"
#include "daemon/gpu/faults.h"
#include "daemon/gpu/sysroot.h"
#include "daemon/stacks/crash.h"
#include "daemon/worker/cgroup.h"
#include "daemon/worker/host.h"
#include "daemon/worker/inspect_process.h"
#include "daemon/worker/output_pipe.h"
#include "daemon/worker/process_limits.h"
#include "daemon/worker/self.h"
#include "daemon/worker/task.h"
#include "proto/limits.h"
#include "proto/version.h"

static const double HEARTBEAT = 2;

struct command_run {
	struct worker *worker;
	long id;
	struct scratch_share *share; /* of a neutral one */
};

static struct {
	uv_timer_t clock;
	uv_prepare_t flusher;
	uv_signal_t terminate;
	double closes_at, kill_at; /* wall clock; 0 if no window closes */
	double last_heard, last_beat, last_tick;
} timing;

static void send_message(struct worker *worker, const struct message *message)
{
	SCOPED(json) cJSON *object = message_encode(message);

	if (worker->daemon)
		link_send(worker->daemon, object);
}

void worker_send(struct worker *worker, const struct message *message)
{
	SCOPED(strv) struct strv rewritten = { 0 };

	/* Any message may lead the daemon to take the fingerprint again, so it hears of these first. */
	rewrites_update(&worker->doubts.passed_on, &rewritten);
	STRV_EACH(path, &rewritten)
		send_message(worker, &(struct message){ .type = MESSAGE_REWRITTEN, .text = path });
	send_message(worker, message);
}

void worker_read_kernlog(struct worker *worker)
{
	SCOPED(strv) struct strv lines = { 0 };
	bool told = false;

	kernlog_read(&worker->kernlog, &lines);
	STRV_EACH(line, &lines) {
		if (worker->kernel_lines.len < MAX_PASSING_OUTPUT_BYTES)
			buf_printf(&worker->kernel_lines, "[kernel] %s\n", line);
		if (kernel_line_is_reset(line) || (!told && kernel_line_is_fault(line))) {
			worker_send(worker, &(struct message){ .type = MESSAGE_FAULT,
							       .text = line,
							       .is_reset = kernel_line_is_reset(line) });
			told = true;
		}
	}
}

void worker_scan_output(struct worker *worker, const char *output, bool test_failed)
{
	SCOPED(str) char *line = worker->setup->gpu ? gpu_fault_line(output) : NULL;
	/* The GPU may be well again by the next check. Without the kernel's log, only its victim shows a reset. */
	bool is_reset = line && test_failed && worker->kernlog.fd < 0 && runtime_line_is_reset(line);

	if (line)
		worker_send(worker, &(struct message){ .type = MESSAGE_FAULT, .text = line, .is_reset = is_reset });
}

static void end_everything(struct worker *worker)
{
	LIST_EACH(process, worker->processes)
		process_interrupt(process, CAUSE_NONE, false);
	task_cancel_all();
}

static void close_window(struct worker *worker)
{
	double time_left = timing.kill_at - wall_now();

	LIST_EACH(process, worker->processes) {
		process_interrupt(process, CAUSE_WINDOW, time_left > 0);
		process_kill_within(process, time_left);
	}
	task_cancel_all();
}

static void leave(void *owner, bool line_too_long)
{
	struct worker *worker = owner;

	if (!worker->daemon)
		return;
	link_close(&worker->daemon);
	end_everything(worker);
	uv_close((uv_handle_t *)&timing.clock, NULL);
	uv_close((uv_handle_t *)&timing.flusher, NULL);
	uv_close((uv_handle_t *)&timing.terminate, NULL);
}

/* Slurm and systemd signal the tests along with us, and their deaths must not be reported as failures. */
static void on_terminate(uv_signal_t *signal, int number)
{
	leave(signal->data, false);
}

static void on_clock(uv_timer_t *timer)
{
	struct worker *worker = timer->data;
	double now = mono_now(), until_close = timing.closes_at > 0 ? timing.closes_at - wall_now() : INFINITY;

	if (now - timing.last_tick > 2 * HEARTBEAT)
		timing.last_heard = now; /* it is we who were not listening */
	timing.last_tick = now;
	if (worker->setup && worker->setup->daemon_silence > 0 &&
	    now - timing.last_heard > worker->setup->daemon_silence) {
		leave(worker, false);
		return;
	}
	if (until_close <= 0)
		close_window(worker);
	if (now - timing.last_beat >= HEARTBEAT) {
		timing.last_beat = now;
		worker_read_kernlog(worker);
		worker_send(worker, &(struct message){ .type = MESSAGE_HEARTBEAT });
	}
	uv_timer_start(timer, on_clock, (uint64_t)ceil(1000 * (until_close > 0 ? fmin(until_close, 1) : 1)), 0);
}

static void send_hello(struct worker *worker, int cores)
{
	char host[256] = "";

	gethostname(host, sizeof host - 1);
	/* Under a CPU quota all the cores are visible, but threads beyond the quota only get the others throttled. */
	cores = (int)fmax(1, fmin(cores, cgroup_cpu_quota().cores));
	worker_send(worker,
		    &(struct message){
			    .type = MESSAGE_HELLO,
			    .memory = host_available_memory(),
			    .hello = { .version = CAMPAIGN_VERSION,
				       .host = str_or(worker->setup->cluster ? getenv("SLURMD_NODENAME") : NULL, host),
				       .job = getenv("SLURM_JOB_ID"),
				       .cores = cores } });
}

/* Under srun, which GPU is ours, and what job this is, come from Slurm and not from the submitter. */
static void adopt_slurm_variables(struct worker *worker)
{
	for (char **entry = environ; *entry; entry++) {
		SCOPED(str) char *name = env_name(*entry);

		if (str_starts(name, "SLURM") || str_ends(name, "_VISIBLE_DEVICES") ||
		    str_equal(name, "GPU_DEVICE_ORDINAL") || str_equal(name, "ZE_AFFINITY_MASK"))
			env_put(&worker->env, *entry);
	}
	/* Slurm sets all the masks to one index, but HIP applies its own to what ROCr has left. */
	if (env_get(&worker->env, "ROCR_VISIBLE_DEVICES") && host_has_amd_driver()) {
		env_set(&worker->env, "CUDA_VISIBLE_DEVICES", NULL);
		env_set(&worker->env, "HIP_VISIBLE_DEVICES", NULL);
		env_set(&worker->env, "GPU_DEVICE_ORDINAL", NULL);
	}
}

/* On the daemon's own host the project was there once, whereas a cluster's host may never have had it. */
static void send_fitness(struct worker *worker)
{
	struct err e = { 0 };
	enum message_type type = MESSAGE_FIT;

	if (doubts_find_project(&worker->doubts, &e) < 0)
		type = worker->setup->identity ? MESSAGE_STALE : MESSAGE_UNFIT;
	else if (scratch_prepare(&worker->scratch, &e) < 0)
		type = MESSAGE_UNFIT;
	worker_send(worker, &(struct message){ .type = type, .text = e.msg });
}

static void set_up(struct worker *worker, const cJSON *order)
{
	worker->first_order = order_decode(order);
	const struct setup *setup = worker->setup = &worker->first_order->setup;
	size_t size;
	const char *catcher = crash_catcher(&size);

	worker->plugin_fd = memory_file(str_or(setup->plugin, ""));
	worker->catcher_fd = memory_file_of(CRASH_CATCHER_NAME, catcher, size);
	strv_extend(&worker->env, setup->env.items);
	secrets_of(&worker->env, &worker->secrets);
	secrets_of_options(setup->job, &worker->secrets);
	if (setup->cluster)
		adopt_slurm_variables(worker);
	scratch_init(&worker->scratch, setup);
	doubts_init(&worker->doubts, setup);
	if (setup->job)
		json_set_str(setup->job, "rewritten", worker->doubts.rewrites.path);
	if (setup->gpu)
		kernlog_open(&worker->kernlog, &setup->buses);
	send_hello(worker, process_limits_apply(setup, &worker->env));
	send_fitness(worker);
	scratch_sweep(&worker->scratch, worker->loop, NULL, NULL);
}

static void on_command_done(void *owner, const struct task_result *result)
{
	SCOPED(mem) struct command_run *run = owner;
	struct worker *worker = run->worker;
	/* Its failure then says nothing of the GPU. */
	bool is_stale = !result->ok && !result->cancelled && !result->stuck.pid && doubt_command(&worker->doubts);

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
	struct command_run *run = xcalloc(1, sizeof *run);
	SCOPED(strv) struct strv env = { 0 };

	strv_extend(&env, worker->env.items);
	STRV_EACH(assignment, &command->env)
		env_put(&env, assignment);
	*run = (struct command_run){ .worker = worker,
				     .id = id,
				     .share = command->neutral ? scratch_share(&worker->scratch, id, true, &env)
							       : NULL };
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

static void on_order(void *owner, char *line, size_t length)
{
	struct worker *worker = owner;
	SCOPED(json) cJSON *object = json_parse(line);
	SCOPED(order) struct order *order = order_decode(object);
	struct test_process *process = process_find(worker, order->process);

	timing.last_heard = mono_now();
	if (!worker->setup) {
		if (order->type == ORDER_SETUP)
			set_up(worker, object);
	} else if (order->type == ORDER_WINDOW) {
		timing.closes_at = order->window.closes;
		timing.kill_at = order->window.kill_at;
		uv_timer_start(&timing.clock, on_clock, 0, 0);
	} else if (order->type == ORDER_START) {
		process_start(worker, order);
	} else if (order->type == ORDER_COMMAND) {
		run_command(worker, order->process, &order->command);
	} else if (order->type == ORDER_CANCEL_COMMANDS) {
		task_cancel_all();
	} else if (order->type == ORDER_INSPECT) {
		inspect_answer(worker, process, order);
	} else if (process && order->type == ORDER_LEASE) {
		process_lease(process, order);
	} else if (process && order->type == ORDER_PROCEED) {
		process_proceed(process, order->is_excused);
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
	static const struct link_handlers handlers = { .line = on_order, .ended = leave, .drained = NULL };
	struct worker worker = { .loop = uv_default_loop(), .kernlog.fd = -1 };

	worker.daemon = link_new(worker.loop, false, MAX_WORKER_LINE_BYTES, &handlers, &worker);
	if (uv_guess_handle(STDIN_FILENO) != UV_NAMED_PIPE || uv_pipe_open(&worker.daemon->in, STDIN_FILENO) < 0 ||
	    uv_pipe_open(&worker.daemon->out, STDOUT_FILENO) < 0) {
		fputs("campaignd worker: only the daemon starts a worker\n", stderr);
		_exit(2);
	}
	uv_timer_init(worker.loop, &timing.clock);
	uv_prepare_init(worker.loop, &timing.flusher);
	uv_signal_init(worker.loop, &timing.terminate);
	timing.clock.data = timing.flusher.data = timing.terminate.data = &worker;
	timing.last_heard = timing.last_beat = timing.last_tick = mono_now();
	uv_timer_start(&timing.clock, on_clock, 1000, 0);
	uv_prepare_start(&timing.flusher, flush_messages);
	uv_signal_start(&timing.terminate, on_terminate, SIGTERM);
	link_resume(worker.daemon);
	uv_run(worker.loop, UV_RUN_DEFAULT);

	if (worker.setup && worker.setup->cluster)
		scratch_leave(&worker.scratch);
	order_drop(&worker.first_order);
	strv_drop(&worker.env);
	strv_drop(&worker.secrets);
	doubts_drop(&worker.doubts);
	kernlog_close(&worker.kernlog);
	buf_drop(&worker.kernel_lines);
	buf_drop(&worker.recent.bytes);
	return 0;
}
