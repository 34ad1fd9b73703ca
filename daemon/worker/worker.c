#include "daemon/worker/worker.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/secrets.h"
#include "common/text.h"
#include "daemon/framework/pytest/plugin.h"
#include "daemon/gpu/faults.h"
#include "daemon/gpu/sysroot.h"
#include "daemon/worker/pytest.h"
#include "daemon/worker/self.h"
#include "daemon/worker/tap.h"
#include "daemon/worker/task.h"
#include "proto/limits.h"
#include "proto/version.h"

static const double HEARTBEAT = 2;

struct command_run {
	struct worker *worker;
	long id;
};

static struct {
	uv_timer_t clock;
	uv_prepare_t flusher;
	uv_signal_t terminate;
	double closes_at; /* wall clock; 0 if no window closes */
	double last_heard, last_beat, last_tick;
} timing;

cJSON *worker_message(const char *type, long process)
{
	cJSON *message = message_new(type);

	json_set_int(message, "process", process);
	return message;
}

void worker_send(struct worker *worker, cJSON *message)
{
	if (worker->daemon)
		link_send(worker->daemon, message);
	cJSON_Delete(message);
}

static void send_text(struct worker *worker, const char *type, const char *text)
{
	cJSON *message = message_new(type);

	json_set_str(message, "text", text);
	worker_send(worker, message);
}

void worker_read_kernlog(struct worker *worker)
{
	SCOPED(strv) struct strv lines = { 0 };
	bool told = false;

	kernlog_read(&worker->kernlog, &lines);
	STRV_EACH(line, &lines) {
		if (worker->kernel_lines.len < MAX_PASSING_OUTPUT_BYTES)
			buf_printf(&worker->kernel_lines, "[kernel] %s\n", line);
		if (!told && kernel_line_is_fault(line)) {
			send_text(worker, "fault", line);
			told = true;
		}
	}
}

void worker_scan_output(struct worker *worker, const char *output)
{
	SCOPED(str) char *line = json_bool(worker->setup, "gpu") ? gpu_fault_line(output) : NULL;

	if (line)
		send_text(worker, "fault", line);
}

static void end_everything(struct worker *worker, const char *cause)
{
	LIST_EACH(process, worker->processes)
		pytest_interrupt(process, cause, false);
	task_cancel_all();
}

static void leave(void *owner, bool line_too_long)
{
	struct worker *worker = owner;

	if (!worker->daemon)
		return;
	link_close(&worker->daemon);
	end_everything(worker, NULL);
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
	if (now - timing.last_heard > json_num(worker->setup, "daemon_silence", INFINITY)) {
		leave(worker, false);
		return;
	}
	if (until_close <= 0)
		end_everything(worker, "window");
	if (now - timing.last_beat >= HEARTBEAT) {
		timing.last_beat = now;
		worker_read_kernlog(worker);
		worker_send(worker, message_new("heartbeat"));
	}
	uv_timer_start(timer, on_clock, (uint64_t)ceil(1000 * (until_close > 0 ? fmin(until_close, 1) : 1)), 0);
}

static double available_memory(void)
{
	char text[4096];
	const char *line = fs_read_small("/proc/meminfo", text, sizeof text) ? strstr(text, "MemAvailable:") : NULL;
	double available = line ? 1024 * strtod(line + strlen("MemAvailable:"), NULL) : (double)uv_get_free_memory();
	double container_limit = (double)uv_get_constrained_memory();

	return container_limit > 0 ? fmin(available, container_limit) : available;
}

static void send_hello(struct worker *worker)
{
	cJSON *hello = message_new("hello");
	char host[256] = "";

	gethostname(host, sizeof host - 1);
	json_set_str(hello, "version", CAMPAIGN_VERSION);
	json_set_str(hello, "host",
		     str_or(json_bool(worker->setup, "cluster") ? getenv("SLURMD_NODENAME") : NULL, host));
	json_set_str(hello, "job", getenv("SLURM_JOB_ID"));
	json_set_int(hello, "cores", uv_available_parallelism());
	json_set_num(hello, "memory", available_memory());
	worker_send(worker, hello);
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

static int check_host(const struct worker *worker, struct err *e)
{
	const char *dir = str_or(json_str(worker->setup, "dir"), ""),
		   *python = str_or(json_str(worker->setup, "python"), "");

	if (!fs_is_dir(dir))
		return err_system(e, "the folder %s is missing", dir);
	if (access(python, X_OK) < 0)
		return err_system(e, "the interpreter %s is missing", python);
	return scratch_prepare(&worker->scratch, e);
}

static void set_up(struct worker *worker, const cJSON *setup)
{
	struct err e;

	if (worker->setup)
		return;
	worker->setup = json_copy(setup);
	json_to_strv(json_get(setup, "env"), &worker->env);
	secrets_of(&worker->env, &worker->secrets);
	if (json_bool(setup, "cluster"))
		adopt_slurm_variables(worker);
	worker->scratch.temporary = xstrdup(str_or(json_str(setup, "temporary"), ""));
	worker->scratch.caches = xstrdup(str_or(json_str(setup, "caches"), ""));
	worker->scratch.name = xstrdup(json_str(setup, "name"));
	json_to_strv(json_get(setup, "scratch_variables"), &worker->scratch.variables);
	if (json_bool(setup, "gpu"))
		kernlog_open(&worker->kernlog, json_get(setup, "buses"));
	send_hello(worker);
	if (check_host(worker, &e) < 0)
		send_text(worker, "unfit", e.msg);
	else
		worker_send(worker, message_new("fit"));
}

static void on_command_done(void *owner, const struct task_result *result)
{
	SCOPED(mem) struct command_run *run = owner;
	cJSON *message = worker_message("command_done", run->id);

	worker_read_kernlog(run->worker);
	json_set_bool(message, "ok", result->ok);
	json_set_bool(message, "cancelled", result->cancelled);
	json_set_str(message, "problem", result->problem);
	json_set_str(message, "out", result->out);
	json_set_int(message, "stuck", result->stuck.pid);
	json_set_int(message, "stuck_start", result->stuck.start_ticks);
	json_set_seconds(message, "seconds", result->seconds);
	worker_send(run->worker, message);
}

static void run_command(struct worker *worker, const cJSON *order)
{
	struct command_run *run = xcalloc(1, sizeof *run);
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv env = { 0 };
	struct scratch own_caches = worker->scratch;

	*run = (struct command_run){ worker, json_int(order, "process", 0) };
	json_to_strv(json_get(order, "argv"), &argv);
	strv_extend(&env, worker->env.items);
	JSON_EACH(assignment, json_get(order, "env"))
		env_put(&env, str_or(assignment->valuestring, ""));
	if (json_bool(order, "neutral")) {
		own_caches.generation = -run->id;
		scratch_attach(&own_caches, run->id);
		scratch_add_variables(&own_caches, run->id, &env);
	}
	struct task_spec spec = { &argv,
				  &env,
				  json_bool(order, "neutral") ? "/" : json_str(worker->setup, "dir"),
				  json_str(order, "input"),
				  json_num(order, "timeout", 60),
				  &worker->secrets };

	task_start(worker->loop, &spec, on_command_done, run);
}

static void on_order(void *owner, char *line, size_t length)
{
	struct worker *worker = owner;
	SCOPED(json) cJSON *order = json_parse(line);
	const char *type = json_str(order, "type");
	struct pytest *process = pytest_find(worker, json_int(order, "process", -1));

	timing.last_heard = mono_now();
	if (str_equal(type, "setup")) {
		set_up(worker, order);
	} else if (!worker->setup) {
		return;
	} else if (str_equal(type, "window")) {
		timing.closes_at = json_num(order, "closes", 0);
		uv_timer_start(&timing.clock, on_clock, 0, 0);
	} else if (str_equal(type, "start")) {
		pytest_start(worker, order);
	} else if (str_equal(type, "command")) {
		run_command(worker, order);
	} else if (str_equal(type, "cancel_commands")) {
		task_cancel_all();
	} else if (process && str_equal(type, "lease")) {
		pytest_lease(process, order);
	} else if (process && str_equal(type, "proceed")) {
		pytest_proceed(process);
	} else if (process && str_equal(type, "stop")) {
		pytest_stop(process);
	} else if (process && str_equal(type, "interrupt")) {
		pytest_interrupt(process, json_str(order, "cause"), json_bool(order, "gently"));
	}
}

static void flush_messages(uv_prepare_t *prepare)
{
	struct worker *worker = prepare->data;

	link_flush(worker->daemon);
}

int worker_main(void)
{
	static const struct link_handlers handlers = { on_order, leave, NULL };
	char *plugin = plugin_bundle();
	struct worker worker = { .loop = uv_default_loop(), .kernlog.fd = -1, .plugin_fd = memory_file(plugin) };

	free(plugin);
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

	cJSON_Delete(worker.setup);
	strv_drop(&worker.env);
	strv_drop(&worker.secrets);
	scratch_drop(&worker.scratch);
	kernlog_close(&worker.kernlog);
	buf_drop(&worker.kernel_lines);
	return 0;
}
