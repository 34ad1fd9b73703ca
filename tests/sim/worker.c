#include "tests/sim/worker.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "daemon/framework/pytest/plugin_bundle.h"
#include "daemon/worker/self.h"
#include "proto/version.h"
#include "tests/sim/chance.h"
#include "tests/sim/command.h"
#include "tests/sim/environment.h"
#include "tests/sim/hives.h"
#include "tests/sim/host.h"
#include "tests/sim/loop.h"
#include "tests/sim/pipe.h"
#include "tests/sim/pytest.h"
#include "tests/sim/record.h"
#include "tests/sim/rules.h"
#include "tests/sim/slurm.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"
#include "tests/sim/widths.h"

static const double HEARTBEAT = 2;

/* The longest that the daemon needs to notice a silent worker, wait for a lock on its store, and start another. */
static const double LONGEST_REPLACEMENT = 90;

struct worker *workers;
static double last_used[GPU_COUNT];

void worker_send(struct worker *worker, const char *type, const char *fields, ...)
{
	SCOPED(str) char *rest = NULL;
	va_list args;

	if (worker->state != WORKER_SERVING)
		return;
	va_start(args, fields);
	if (vasprintf(&rest, fields, args) < 0)
		abort();
	va_end(args);
	SCOPED(str) char *line = xasprintf("{\"type\":\"%s\"%s}", type, rest);

	pipe_send(worker->messages, line);
}

static void report_exit(void *owner)
{
	struct worker *worker = owner;

	if (!worker->handle || uv_is_closing((uv_handle_t *)worker->handle))
		return;
	loop_set_active((uv_handle_t *)worker->handle, false);
	worker->exited(worker->handle, worker->exit_status, 0);
}

static void exit_with(struct worker *worker, int status)
{
	trace("worker %d exits with %d", worker->pid, status);
	worker->state = WORKER_EXITED;
	worker->exit_status = status;
	worker->dropped = fmin(worker->dropped, mono_now());
	pipe_close(worker->orders);
	pipe_close(worker->messages);
	if (worker->errors)
		pipe_close(worker->errors);
	loop_post(chance_seconds(1e-4, 0.01), report_exit, worker);
}

void worker_settle(struct worker *worker)
{
	if (worker->processes)
		return;
	if (worker->state == WORKER_LEAVING)
		exit_with(worker, 0);
	if (worker->state != WORKER_EXITED)
		return;
	GPU_EACH(gpu, worker->gpus)
		last_used[gpu] = mono_now();
	LIST_UNLINK(workers, worker);
}

/* The attempts of a worker that was killed are judged by the first check of the worker that replaces it. */
static double judged_by(const struct worker *worker)
{
	return worker->dropped + (worker->exit_status ? LONGEST_REPLACEMENT : 0);
}

bool worker_had_failing_gpu(const struct worker *worker)
{
	return gpus_failed_between(hives_around(worker->gpus), worker->spawned, judged_by(worker));
}

bool worker_had_failing_host(const struct worker *worker)
{
	return worker->gpus && gpus_host_failed_between(worker->spawned, judged_by(worker));
}

double workers_last_used(gpu_set set)
{
	double last = -INFINITY;

	LIST_EACH(worker, workers)
		if (worker->gpus & set)
			return mono_now();
	GPU_EACH(gpu, set)
		last = fmax(last, last_used[gpu]);
	return last;
}

static void abandon_processes(struct worker *worker, enum mishap mishap, double lingering)
{
	commands_cancel(worker);
	LIST_EACH(process, worker->processes)
		pytest_abandon(process, mishap, lingering);
	worker_settle(worker);
}

void worker_kill(struct worker *worker, enum mishap mishap)
{
	if (worker->state == WORKER_EXITED)
		return;
	exit_with(worker, 137);
	abandon_processes(worker, mishap, worker->errors ? 0 : chance_seconds(0.01, 2));
}

static void kill_with_processes(struct worker *worker)
{
	if (worker->state != WORKER_EXITED)
		exit_with(worker, 137);
	abandon_processes(worker, MISHAP_INTERRUPTED, 0);
}

void worker_freeze(struct worker *worker)
{
	worker->state = WORKER_FROZEN;
	worker->dropped = mono_now();
	pipe_hold(worker->orders, true);
	abandon_processes(worker, MISHAP_WORKER_LOST, INFINITY);
	if (worker->errors)
		slurm_notice_silence(worker);
}

static void leave(void *owner)
{
	struct worker *worker = owner;

	rules_check_drop(worker);
	worker->state = WORKER_LEAVING;
	worker->dropped = fmin(worker->dropped, mono_now());
	abandon_processes(worker, MISHAP_INTERRUPTED, chance_seconds(0.01, 1));
}

void workers_sweep(const char *tag, const char *spared)
{
	LIST_EACH(worker, workers)
		if (str_starts(worker->tag, tag) && !(spared && str_starts(worker->tag, spared)))
			kill_with_processes(worker);
}

void workers_orphan(bool host_is_lost)
{
	LIST_EACH(worker, workers) {
		LIST_EACH(process, worker->processes)
			if (process->execution && host_is_lost && isinf(worker->dropped))
				process->execution->died_with_host = true;
		worker->handle = NULL;
		worker->dropped = fmin(worker->dropped, mono_now());
		if (host_is_lost)
			kill_with_processes(worker);
	}
}

static void on_window_closed(void *owner)
{
	struct worker *worker = owner;

	if (worker->state != WORKER_SERVING)
		return;
	commands_cancel(worker);
	LIST_EACH(process, worker->processes)
		pytest_close_window(process, worker->kill_at - wall_now());
	alarm_set(&worker->closing, 1, on_window_closed, worker);
}

static void beat(void *owner)
{
	struct worker *worker = owner;

	if (worker->state != WORKER_SERVING)
		return;
	worker_send(worker, "heartbeat", "%s", "");
	LIST_EACH(process, worker->processes)
		if (process->execution)
			rules_check_running(process->execution);
	alarm_set(&worker->heartbeat, HEARTBEAT, beat, worker);
}

static void send_hello(struct worker *worker)
{
	SCOPED(str) char *location = worker->errors ? xasprintf("\"host\":\"node%d\",\"job\":\"%d\"",
								__builtin_ctz(worker->gpus), worker->pid)
						    : xstrdup("\"host\":\"local\"");

	worker_send(worker, "hello", ",\"version\":\"" CAMPAIGN_VERSION "\",%s,\"cores\":%d,\"memory\":64e9", location,
		    host_cores);
	worker->has_sent_hello = true;
	worker_send(worker, environment_fitness(worker), "%s", "");
}

static void on_order(void *owner, const cJSON *order)
{
	struct worker *worker = owner;
	const char *type = json_str(order, "type");
	struct pytest *process = pytest_find(worker, json_int(order, "process", -1));

	if (str_equal(type, "setup")) {
		send_hello(worker);
	} else if (str_equal(type, "window")) {
		alarm_cancel(&worker->closing);
		worker->closes_for_limit = str_equal(json_str(order, "cause"), "time_limit");
		worker->kill_at = json_num(order, "kill_at", 0);
		if (json_num(order, "closes", 0) > 0)
			alarm_set(&worker->closing, json_num(order, "closes", 0) - wall_now(), on_window_closed,
				  worker);
	} else if (str_equal(type, "start")) {
		pytest_start(worker, order);
	} else if (str_equal(type, "command")) {
		command_start(worker, order);
	} else if (str_equal(type, "cancel_commands")) {
		commands_cancel(worker);
	} else if (process) {
		pytest_handle_order(process, order);
	}
}

/*
 * Finds the worker's run, slot and GPUs in its setup. Its temporary folder is named campaign-TOKEN-RUN, and the worker
 * itself SLOT-RANDOM.
 */
static void identify(struct worker *worker, const cJSON *setup)
{
	const char *name = json_str(setup, "name"),
		   *token = strrchr(json_str(setup, "temporary"), '/') + strlen("/campaign-");
	SCOPED(strv) struct strv env = { 0 };

	worker->project = project_at(json_str(setup, "dir"));
	worker->identity = xstrdup(json_str(setup, "identity"));
	snprintf(worker->slot, sizeof worker->slot, "%.*s", (int)strcspn(name, "-"), name);
	if (str_equal(name, "collect")) {
		json_to_strv(json_get(setup, "env"), &env);
		worker->gpus = gpus_in_mask(env_get(&env, "ROCR_VISIBLE_DEVICES"));
		if (!worker->errors)
			worker->width = __builtin_popcount(worker->gpus);
		return;
	}
	JSON_EACH(bus, json_get(setup, "buses"))
		worker->gpus |= gpus_at_bus(bus->valuestring);
	if (!worker->errors)
		worker->width = __builtin_popcount(worker->gpus);
	worker->run_number = (int)strtol(strchr(token, '-') + 1, NULL, 10);
	worker->run = record_run_of_token(token, worker->run_number);
	tally("device", worker->errors ? "slurm" : worker->gpus ? "gpu" : "cpu");
	widths_check_grant(worker);
}

static void on_written(void *owner, const cJSON *order)
{
	if (str_equal(json_str(order, "type"), "setup"))
		identify(owner, order);
	rules_check_order(owner, order);
}

static void come_up(void *owner)
{
	struct worker *worker = owner;

	if (worker->state != WORKER_SERVING)
		return;
	pipe_hold(worker->orders, false);
	alarm_set(&worker->heartbeat, HEARTBEAT, beat, worker);
}

void worker_begin(struct worker *worker, gpu_set host)
{
	worker->state = WORKER_SERVING;
	worker->gpus = host;
	agenda_add(chance_seconds(0.002, 0.1), come_up, worker);
}

/* The real plugin is never run here, and encoding its source for each worker would take a third of a seed's time. */
char *plugin_bundle(const char *temporary)
{
	return xstrdup("the plugin");
}

int self_spawn(uv_process_t *process, const char *program, char **argv, const struct strv *env, struct link *link,
	       uv_stream_t *errors, uv_exit_cb exited)
{
	static const struct pipe_handlers orders = { .written = on_written, .received = on_order, .ended = leave },
					  output = { 0 };
	static int last_pid = 1000;
	struct worker *worker = seed_alloc(sizeof *worker);
	SCOPED(str) char *name = xasprintf("worker %d", ++last_pid);

	*worker = (struct worker){ .pid = last_pid,
				   .tag = xstrdup(env_get(env, TAG_VARIABLE)),
				   .exited = exited,
				   .spawned = mono_now(),
				   .dropped = INFINITY };
	worker->orders = pipe_attach((uv_stream_t *)&link->out, name, &orders, worker);
	worker->messages = pipe_attach((uv_stream_t *)&link->in, name, &output, worker);
	worker->errors = errors ? pipe_attach(errors, name, &output, worker) : NULL;
	pipe_hold(worker->orders, true);
	loop_init_process(process, &worker->handle);
	process->pid = worker->pid;
	LIST_APPEND(workers, worker);
	if (errors)
		slurm_submit(worker, argv);
	else
		worker_begin(worker, 0);
	return 0;
}

int uv_process_kill(uv_process_t *process, int number)
{
	LIST_EACH(worker, workers) {
		if (worker->handle != process)
			continue;
		/*
		 * The model drops a frozen worker's processes, so it cannot wake that worker. SIGCONT ends it instead.
		 */
		if (number != SIGCONT || worker->state == WORKER_FROZEN)
			worker_kill(worker, MISHAP_INTERRUPTED);
		return 0;
	}
	return UV_ESRCH;
}
