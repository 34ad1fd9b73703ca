/* process.c - the life of a test process: starts it, reads its pipes, watches its deadline, and cleans up after it. */
#include "daemon/worker/process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/hash.h"
#include "daemon/gpu/gpu_info.h"
#include "daemon/worker/self.h"
#include "daemon/worker/task.h"
#include "proto/limits.h"

static const double SHORT_PAUSE = 0.01, SHUTDOWN_DELAY = 0.2;

/* After a scan of /proc, the next one waits SCAN_BACKOFF times as long as that took. */
enum { SCAN_BACKOFF = 100, HEAVY_TRAFFIC_BYTES = 16 << 10 };

static void add_output(struct test_process *process, const struct buf *output)
{
	/* `tail` shows what the slot is running, which is neither a spare's imports nor the exit of a batch. */
	process->segments.copy = process->is_spare || process->phase == PHASE_EXITING ? NULL : &process->worker->recent;
	segments_add(&process->segments, output->data, output->len);
	library_watch_add_output(process->libraries, output);
	process->printed_at = process->segments.open.total ? mono_now() : 0;
}

/*
 * The order matters. A stack dump is written after its test's `start`, so it is read before the events and added after
 * them. Output is written before its test's `end`, so it is read after the events and added before them.
 */
size_t process_drain(struct test_process *process)
{
	SCOPED(buf) struct buf stacks = output_pipe_read(process->stacks);
	SCOPED(buf) struct buf events = output_pipe_read(process->events);
	SCOPED(buf) struct buf output = output_pipe_read(process->output);

	lines_feed(&process->event_lines, events.data, events.len);
	if (output.len)
		add_output(process, &output);
	if (lines_pending(&process->event_lines))
		worker_read_kernlog(process->worker);
	for (const char *line; process->cut == CUT_NONE && (line = lines_next(&process->event_lines, NULL));) {
		SCOPED(json) cJSON *event = json_parse(line);

		process_handle_event(process, event);
	}
	if (process->cut != CUT_NONE)
		process_follow_teardown(process);
	capture_add(&process->stack_dump, stacks.data, stacks.len);
	if (lines_pending(&process->event_lines) > MAX_WORKER_LINE_BYTES) {
		lines_drop(&process->event_lines);
		process_cut_short(process, CUT_OVERLONG, false);
	}
	return events.len + output.len;
}

static void watch_pipes(struct test_process *process, int events)
{
	output_pipe_watch(process->events, events);
	output_pipe_watch(process->output, events);
	output_pipe_watch(process->stacks, events);
}

static void resume_reading(uv_timer_t *timer)
{
	watch_pipes(timer->data, UV_READABLE);
}

/*
 * Waking up for each event costs more than a trivial test does, so the worker pauses between reads. It does not when
 * the plugin is about to wait for it or to finish, which is so with few tests left, or after a failure.
 */
static void on_readable(void *owner)
{
	struct test_process *process = owner;

	if (process_drain(process) < HEAVY_TRAFFIC_BYTES && !process->failure_is_waived &&
	    process->leased.count > (process->phase == PHASE_IN_TEST ? 0 : 2)) {
		watch_pipes(process, 0);
		start_timer(&process->read_pause, resume_reading, SHORT_PAUSE);
	}
}

static void write_oom_score(pid_t pid, const char *score)
{
	SCOPED(fd) int fd = open(FORMATTED("/proc/%d/oom_score_adj", pid), O_WRONLY | O_CLOEXEC);

	if (fd >= 0)
		fd_write_all(fd, score, strlen(score));
}

/* If memory runs out, the kernel should kill a spare rather than a test. */
static void raise_oom_score_of_spare(struct test_process *process)
{
	char own[16];

	if (!process->is_spare || process->oom_score || !tree_pid(process->tree))
		return;
	process->oom_score = xstrdup(fs_read_small("/proc/self/oom_score_adj", own, sizeof own) ? own : "0");
	write_oom_score(tree_pid(process->tree), "1000");
}

static void scan_shared_memory(struct test_process *process)
{
	double now = mono_now();

	if (now < process->next_shm_scan || !shm_has_changed(&process->share->shm))
		return;
	SCOPED(process_list) struct process_list processes = tree_processes(process->tree);

	shm_scan(&process->share->shm, &processes);
	process->next_shm_scan = mono_now() + SCAN_BACKOFF * (mono_now() - now);
}

/* Tells the daemon how much CPU a long test is using, and for how long it has printed nothing. */
static void send_vitals(struct test_process *process)
{
	double now = mono_now();

	if (process->phase != PHASE_IN_TEST || now < fmax(process->next_vitals, process->test_began + 0.5))
		return;
	SCOPED(process_list) struct process_list processes = tree_processes(process->tree);
	long ticks = proctree_cpu_ticks(&processes);
	double used = fmax(0, (double)(ticks - process->vitals_ticks)) / (double)sysconf(_SC_CLK_TCK);
	struct message message = { .type = MESSAGE_VITALS, .timeout = process->test_limit };

	message.vitals.cores = process->vitals_at > process->test_began ? used / (now - process->vitals_at) : -1;
	message.vitals.quiet = now - fmax(process->printed_at, process->test_began);
	process_report(process, &message);
	process->vitals_at = now;
	process->vitals_ticks = ticks;
	process->next_vitals = now + fmax(1, SCAN_BACKOFF * (mono_now() - now));
}

static void on_tick(uv_timer_t *timer)
{
	struct test_process *process = timer->data;
	/* While stacks are sampled the watchdog gets no ticks, so it discounts that time as it does a stall. */
	double next = process->is_sampling ? SHORT_PAUSE : watchdog_tick(&process->watchdog);

	if (watchdog_expired(&process->watchdog))
		process_drain(process);
	if (process->cut != CUT_NONE || tree_has_exited(process->tree))
		return;
	start_timer(timer, on_tick, process->is_spare && !process->oom_score ? SHORT_PAUSE : next);
	if (process->is_sampling)
		return;
	raise_oom_score_of_spare(process);
	scan_shared_memory(process);
	library_watch_limit_files(process->libraries);
	send_vitals(process);
	if (watchdog_expired(&process->watchdog))
		process_end_hung(process, CUT_DEADLINE);
	else if (watchdog_finds_blocked(&process->watchdog, process->tree))
		process_end_hung(process, CUT_BLOCKED);
}

static void on_timer_closed(uv_handle_t *handle)
{
	struct test_process *process = handle->data;

	if (--process->open_timers)
		return;
	buf_drop(&process->unsent_orders);
	lines_drop(&process->event_lines);
	segments_drop(&process->segments);
	capture_drop(&process->stack_dump);
	strv_drop(&process->end.leaked);
	stacks_drop(&process->end.crash);
	hang_analysis_drop(&process->analysis);
	buf_drop(&process->baseline.identity);
	free(process->leased.items);
	free(process->oom_score);
	free(process->last_failure);
	cJSON_Delete(process->held_leases);
	free(process);
}

static void report_end(void *owner)
{
	struct test_process *process = owner;

	worker_send(process->worker, process->end_message);
	message_drop(&process->end_message);
	LIST_UNLINK(process->worker->processes, process);
	output_pipe_close(process->orders);
	output_pipe_close(process->events);
	output_pipe_close(process->output);
	output_pipe_close(process->stacks);
	library_watch_end(process->libraries);
	uv_close((uv_handle_t *)&process->tick, on_timer_closed);
	uv_close((uv_handle_t *)&process->read_pause, on_timer_closed);
	uv_close((uv_handle_t *)&process->end_timer, on_timer_closed);
}

static void finish(uv_timer_t *timer)
{
	struct test_process *process = timer->data;
	struct worker *worker = process->worker;

	process->end_message = process_conclude(process);
	scratch_release(process->share);
	/* On `ended` the daemon measures a full disk, and it must not count the files that are about to be deleted. */
	if (process->end_message->disk_full) {
		scratch_sweep(&worker->scratch, worker->loop, report_end, process);
	} else {
		scratch_sweep(&worker->scratch, worker->loop, NULL, NULL);
		report_end(process);
	}
}

static void on_gone(void *owner, struct tree_end *end)
{
	struct test_process *process = owner;
	/* A shutdown sends SIGTERM to every process, and perhaps to the worker last. That must not fail the test. */
	bool maybe_shutdown = process->cut == CUT_NONE && WIFSIGNALED(end->status) && WTERMSIG(end->status) == SIGTERM;

	process->tree = NULL;
	process->end = *end;
	*end = (struct tree_end){ 0 };
	shm_watch_add_process(&process->share->shm, process->end.pid);
	process_drain(process);
	uv_timer_stop(&process->tick);
	uv_timer_stop(&process->read_pause);
	watch_pipes(process, 0);
	start_timer(&process->end_timer, finish, maybe_shutdown ? SHUTDOWN_DELAY : 0);
}

static char *describe_channel(const struct test_process *process)
{
	SCOPED(json) cJSON *channel = cJSON_CreateObject();
	cJSON *paths = json_object_at(channel, "paths");

	json_set_str(paths, "orders", descriptor_path(process->orders->far_fd).text);
	json_set_str(paths, "events", descriptor_path(process->events->far_fd).text);
	json_set_str(paths, "output", descriptor_path(process->output->far_fd).text);
	json_set_str(paths, "stacks", descriptor_path(process->stacks->far_fd).text);
	json_set_str(channel, "marker", process->marker);
	return json_text(channel);
}

/* Keeps the first `gpus` entries of each mask. On a cluster there may be none, if a cgroup hides the other GPUs. */
static void narrow_masks(struct strv *env, int gpus)
{
	bool has_mask = false;

	for (char *const *name = VISIBILITY_VARIABLES; *name; name++) {
		SCOPED(str) char *mask = xstrdup(env_get(env, *name));
		int entries = 0;

		for (char *at = mask; at && *at; at++)
			if (*at == ',' && ++entries == gpus)
				*at = '\0';
		if (mask)
			env_set(env, *name, mask);
		has_mask |= mask != NULL;
	}
	if (has_mask)
		return;
	SCOPED(buf) struct buf first = { 0 };

	for (int gpu = 0; gpu < gpus; gpu++)
		buf_printf(&first, "%s%d", gpu ? "," : "", gpu);
	env_set(env, "CUDA_VISIBLE_DEVICES", buf_str(&first));
}

/* A trial's changes come last, since it may vary a variable that the file's group sets. */
static struct strv environment_for(const struct worker *worker, const struct order *order)
{
	SCOPED(strv) struct strv env = env_with(&worker->env, order->start.env.items);

	if (order->start.gpus)
		narrow_masks(&env, order->start.gpus);
	return env_with(&env, worker->setup->changes.items);
}

static void on_no_namespace(void *owner, const char *reason)
{
	process_report(owner, &(struct message){ .type = MESSAGE_NO_NAMESPACE, .text = reason });
}

static void spawn(struct test_process *process, const struct order *order)
{
	struct worker *worker = process->worker;
	SCOPED(str) char *channel = describe_channel(process);
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv env = environment_for(worker, order);
	int output = process->output->far_fd;
	struct tree_spec spec = { .argv = &argv,
				  .env = &env,
				  .cwd = worker->setup->dir,
				  .in = -1,
				  .out = output,
				  .errors = output,
				  .wants_own_network = json_bool(order->start.job, "own_network"),
				  .has_no_namespace = on_no_namespace };

	if (json_str(order->start.job, "script"))
		argv_for_role(&argv, "drive", NULL);
	else
		strv_extend(&argv, worker->setup->argv.items);
	strv_push(&argv, descriptor_path(worker->plugin_fd).text);
	strv_push(&argv, str_or(order->start.title, "campaign"));
	env_set(&env, "CAMPAIGN_CHANNEL", channel);
	process->share = scratch_share(&worker->scratch, process->id, false, &env);
	if (json_bool(order->start.job, "logs_calls"))
		process->libraries = library_watch_begin(worker->loop, process->share->temporary, &env);
	process->tree = tree_start(worker->loop, &spec, on_gone, process);
}

static void send_job(struct test_process *process, const cJSON *own_settings)
{
	const struct setup *setup = process->worker->setup;
	cJSON *job = cJSON_CreateObject();

	json_merge(job, setup->job);
	json_merge(job, own_settings);
	/* A trial's changes to the environment may hide the GPU, and that is not a fault of the GPU. */
	json_set_bool(job, "on_gpu", setup->gpu && !json_bool(job, "is_varied"));
	json_set_str(job, "cache", setup->caches);
	json_set_str(job, "catcher", descriptor_path(process->worker->catcher_fd).text);
	json_set_int(job, "keeper", tree_keeper(process->tree));
	PIECE_EACH(key, "catcher rewritten", " ") {
		SCOPED(str) char *path = tree_translate_paths(process->tree, json_str(job, key));

		json_set_str(job, key, path);
	}
	process_send(process, job);
}

void process_start(struct worker *worker, const struct order *order)
{
	struct test_process *process = xcalloc(1, sizeof *process);

	*process = (struct test_process){ .worker = worker,
					  .id = order->process,
					  .phase = PHASE_COLLECTING,
					  .is_spare = order->start.spare,
					  .needs_ports = order->start.uses_ports,
					  .is_only_process = json_bool(order->start.job, "one_process"),
					  .segments = { .marker = process->marker, .open.limit = MAX_OUTPUT_BYTES },
					  .stack_dump.limit = MAX_TRACEBACK_BYTES,
					  .baseline = env_watch_baseline(&worker->env_watch),
					  .began = mono_now(),
					  .collect_timeout = order->start.collect_timeout,
					  .open_timers = 3,
					  .ctrl_c.kill_at = INFINITY };
	snprintf(process->marker, sizeof process->marker, "\x1e%.24s\x1e", random_hex(24).hex);
	process->orders = output_pipe_open(worker->loop, false, process_write_orders, process);
	process->events = output_pipe_open(worker->loop, true, on_readable, process);
	process->output = output_pipe_open(worker->loop, true, on_readable, process);
	process->stacks = output_pipe_open(worker->loop, true, on_readable, process);
	uv_timer_init(worker->loop, &process->tick);
	uv_timer_init(worker->loop, &process->read_pause);
	uv_timer_init(worker->loop, &process->end_timer);
	process->tick.data = process->read_pause.data = process->end_timer.data = process;
	LIST_APPEND(worker->processes, process);

	spawn(process, order);
	send_job(process, order->start.job);
	watch_pipes(process, UV_READABLE);
	watchdog_arm(&process->watchdog, process->collect_timeout);
	start_timer(&process->tick, on_tick, SHORT_PAUSE);
}

static void become_batch(struct test_process *process)
{
	if (process->oom_score) {
		SCOPED(process_list) struct process_list processes = tree_processes(process->tree);

		ARRAY_EACH(member, processes.items, processes.count)
			write_oom_score(member->pid, process->oom_score);
	}
	if (process->is_spare)
		scratch_attach(process->share);
	process->worker->recent.test_begins = process->worker->recent.end;
	process->is_spare = false;
	process->has_lease = true;
}

static void on_ports_granted(void *owner)
{
	struct test_process *process = owner;

	process->needs_ports = false;
	JSON_EACH(held, process->held_leases) {
		SCOPED(order) struct order *order = order_decode(held);

		if (!process->stopping)
			process_lease(process, order);
	}
}

/* Only a process that has tests to run asks for the ports, so a spare holds up nobody. No limit runs while it waits. */
static void hold_lease(struct test_process *process, const struct order *order)
{
	if (!process->held_leases) {
		process->held_leases = cJSON_CreateArray();
		tree_reserve_ports(process->tree, on_ports_granted);
	}
	cJSON_AddItemToArray(process->held_leases, order_encode(order));
}

void process_lease(struct test_process *process, const struct order *order)
{
	if (process->needs_ports) {
		hold_lease(process, order);
		return;
	}
	if (process->cut != CUT_NONE || (!process->has_lease && process_end_if_stale(process)))
		return;
	if (!process->has_lease)
		become_batch(process);
	cJSON *lease = message_new("lease"), *entries = json_array_at(lease, "nodes");

	if (process->leased_first)
		memmove(process->leased.items, process->leased.items + process->leased_first,
			process->leased.count * sizeof(struct leased));
	process->leased_first = 0;
	ARRAY_EACH(test, order->lease.nodes.items, order->lease.nodes.count) {
		cJSON *entry = cJSON_CreateArray();

		*ARRAY_PUSH(process->leased.items, process->leased.count) =
			(struct leased){ .key = test->key, .timeout = test->timeout };
		json_push_num(entry, test->key);
		json_push_str(entry, str_or(test->id, ""));
		json_push_num(entry, test->timeout);
		cJSON_AddItemToArray(entry, cJSON_CreateBool(test->sync_start));
		cJSON_AddItemToArray(entries, entry);
	}
	process->has_last_lease = order->lease.last;
	json_set_bool(lease, "last", order->lease.last);
	if (order->lease.upcoming)
		json_set_str(lease, "upcoming", order->lease.upcoming);
	json_set_int(lease, "upcoming_count", order->lease.upcoming_count);
	json_set_bool(lease, "may_widen", order->lease.may_widen);
	process_send(process, lease);
	process_expect_progress(process);
}

void process_stop(struct test_process *process)
{
	process_drain(process);
	if (process->phase == PHASE_COLLECTING) {
		process_interrupt(process, CAUSE_NONE, process->is_only_process);
		return;
	}
	process->stopping = true;
	process_send(process, message_new("stop"));
	process_expect_progress(process);
}

void process_interrupt(struct test_process *process, enum cause cause, bool gently)
{
	if (!process->tree)
		return;
	process_drain(process);
	if (process->cut == CUT_NONE && !tree_has_exited(process->tree)) {
		process->cut_cause = cause;
		process_cut_short(process, CUT_INTERRUPTED, gently && !process->is_spare);
	} else if (!gently) {
		tree_end(process->tree, false);
	}
}
