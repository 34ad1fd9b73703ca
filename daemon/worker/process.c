#include "daemon/worker/process.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/worker/inspect_process.h"
#include "daemon/worker/plugin_events.h"
#include "proto/limits.h"

/* Waking for each message costs more than a trivial test does. */
enum { REST_MS = 10, HEAVY_TRAFFIC_BYTES = 16 << 10 };
enum { STACK_DUMP_MS = 300, WAVE_DUMP_MS = 2000, SHARED_SIGNAL_MS = 200, REST_PER_LOOK = 100 };
static const double LONGEST_WAVE_DUMP = 20;

struct test_process *process_find(const struct worker *worker, long id)
{
	LIST_EACH(process, worker->processes)
		if (process->id == id && process->tree)
			return process;
	return NULL;
}

static void write_orders(void *owner)
{
	struct test_process *process = owner;
	struct buf *unsent = &process->unsent_orders;
	ssize_t written = write(process->orders->fd, unsent->data, unsent->len);

	if (written > 0)
		buf_consume(unsent, (size_t)written);
	output_pipe_watch(process->orders, unsent->len ? UV_WRITABLE : 0);
}

static void send_order(struct test_process *process, cJSON *order)
{
	json_print(&process->unsent_orders, order);
	buf_putc(&process->unsent_orders, '\n');
	cJSON_Delete(order);
	write_orders(process);
}

static void keep_events(void *lines, const char *bytes, size_t length)
{
	lines_feed(lines, bytes, length);
}

static void keep_output(void *owner, const char *bytes, size_t length)
{
	struct test_process *process = owner;

	/* A spare that imports, or a batch that exits, is not what the slot is running. */
	process->segments.copy = process->is_spare || process->phase == PHASE_EXITING ? NULL : &process->worker->recent;
	segments_add(&process->segments, bytes, length);
	process->printed_at = process->segments.open.total ? mono_now() : 0;
}

static void keep_stacks(void *capture, const char *bytes, size_t length)
{
	capture_add(capture, bytes, length);
}

/*
 * A stack dump belongs to the start before it, and output to the event after it. Read in this order, each finds its
 * owner in hand.
 */
static size_t drain(struct test_process *process)
{
	SCOPED(capture) struct capture stacks = { .limit = MAX_TRACEBACK_BYTES };

	output_pipe_drain(process->stacks, keep_stacks, &stacks);
	size_t bytes = output_pipe_drain(process->events, keep_events, &process->event_lines);

	bytes += output_pipe_drain(process->output, keep_output, process);
	if (lines_pending(&process->event_lines))
		worker_read_kernlog(process->worker);
	for (const char *line; (line = lines_next(&process->event_lines, NULL));) {
		SCOPED(json) cJSON *event = json_parse(line);

		if (event && process->cut == CUT_NONE)
			events_handle(process, event);
		else if (event)
			events_handle_after_cut(process, event);
	}
	capture_add(&process->stack_dump, stacks.head.data, stacks.head.len);
	capture_add(&process->stack_dump, stacks.tail.data, stacks.tail.len);
	if (lines_pending(&process->event_lines) > MAX_WORKER_LINE_BYTES) {
		lines_drop(&process->event_lines);
		process_cut_short(process, CUT_OVERLONG, false);
	}
	return bytes;
}

void process_drain(struct test_process *process)
{
	drain(process);
}

static void watch_pipes(struct test_process *process, int events)
{
	output_pipe_watch(process->events, events);
	output_pipe_watch(process->output, events);
	output_pipe_watch(process->stacks, events);
}

static void on_rested(uv_timer_t *timer)
{
	watch_pipes(timer->data, UV_READABLE);
}

static void on_readable(void *owner)
{
	struct test_process *process = owner;

	/* With little in hand, or after a failure, the plugin is about to wait for us, or to finish. */
	if (drain(process) < HEAVY_TRAFFIC_BYTES && !process->failure_is_excused &&
	    (process->leased_count > 2 || process->phase == PHASE_IN_NODE) && process->leased_count) {
		watch_pipes(process, 0);
		uv_timer_start(&process->rest, on_rested, REST_MS, 0);
	}
}

static void on_ctrl_c_timer(uv_timer_t *timer)
{
	struct test_process *process = timer->data;

	drain(process);
	double next = ctrl_c_step(&process->ctrl_c, process->tree);

	if (!isinf(next))
		uv_timer_start(timer, on_ctrl_c_timer, (uint64_t)ceil(1000 * next), 0);
}

void process_cut_short(struct test_process *process, enum process_cut cut, bool gently)
{
	process->cut = cut;
	if (!process->tree)
		return;
	send_order(process, message_new("stop")); /* in case the test outlives the signals */
	if (!gently) {
		tree_end(process->tree, false);
		return;
	}
	process->ctrl_c.is_tearing_down |= cut == CUT_INTERRUPTED && process->phase >= PHASE_TEARING_DOWN;
	ctrl_c_begin(&process->ctrl_c, process->phase == PHASE_BETWEEN_NODES);
	if (!process->is_sampling) /* Otherwise the timer is in use, and the end of the sampling starts it. */
		uv_timer_start(&process->tick, on_ctrl_c_timer, 0, 0);
}

void process_kill_within(struct test_process *process, double seconds)
{
	ctrl_c_hurry(&process->ctrl_c, seconds);
	if (process->tree && process->ctrl_c.stage && !process->is_sampling)
		uv_timer_start(&process->tick, on_ctrl_c_timer, 0, 0);
}

static void on_dumps_written(uv_timer_t *timer)
{
	struct test_process *process = timer->data;
	double now = mono_now();

	if (process->dumps_waves_until > now && now - process->printed_at < WAVE_DUMP_MS / 2000.0)
		uv_timer_start(timer, on_dumps_written, WAVE_DUMP_MS, 0);
	else
		process_cut_short(process, process->cut, process->cut == CUT_DEADLINE);
}

/* Only now, since a signal may end the wait that was to be seen. */
static void ask_for_dumps(struct hang_analysis *hang_analysis)
{
	struct test_process *process = hang_analysis->timer->data;
	const struct stacks *stacks = &hang_analysis->stacks;
	pid_t pid = tree_pid(process->tree);
	uint64_t wait = 0;

	if (pid && !(stacks->processes.count && stacks->processes.items->python.count)) {
		kill(pid, SIGRTMIN + 9); /* STACK_DUMP_SIGNAL in channel.py */
		kill(pid, SIGCONT);
		wait = STACK_DUMP_MS;
	}
	for (size_t i = 0; i < stacks->processes.count; i++) {
		if (stacks->processes.items[i].has_debug_agent && kill(stacks->processes.items[i].pid, SIGQUIT) == 0) {
			process->dumps_waves_until = mono_now() + LONGEST_WAVE_DUMP;
			wait = WAVE_DUMP_MS;
		}
	}
	uv_timer_start(&process->tick, on_dumps_written, wait, 0);
}

static void on_hang_analysis_timer(uv_timer_t *timer)
{
	hang_analysis_step(&((struct test_process *)timer->data)->hang_analysis);
}

static void begin_hang_analysis(struct test_process *process, bool is_overdue,
				void (*done)(struct hang_analysis *hang_analysis))
{
	/* A line at its start is no progress. */
	bool was_printing = is_overdue && mono_now() - process->printed_at < fmin(process_limit(process) / 4, 30);

	uv_timer_stop(&process->tick);
	hang_analysis_drop(&process->hang_analysis);
	process->hang_analysis = (struct hang_analysis){ .tree = process->tree,
							 .timer = &process->tick,
							 .on_timer = on_hang_analysis_timer,
							 .done = done,
							 .was_printing = was_printing };
	hang_analysis_begin(&process->hang_analysis);
}

static void take_stacks(struct test_process *process, enum process_cut cut)
{
	process->cut = cut;
	send_order(process, message_new("stop"));
	begin_hang_analysis(process, cut == CUT_DEADLINE, ask_for_dumps);
}

static void write_oom_score(pid_t pid, const char *score)
{
	SCOPED(str) char *path = xasprintf("/proc/%d/oom_score_adj", pid);
	SCOPED(fd) int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd >= 0)
		fd_write_all(fd, score, strlen(score));
}

static void offer_to_oom_killer(struct test_process *process)
{
	char own[16];

	if (!process->is_spare || process->oom_score || !tree_pid(process->tree))
		return;
	process->oom_score = xstrdup(fs_read_small("/proc/self/oom_score_adj", own, sizeof own) ? own : "0");
	write_oom_score(tree_pid(process->tree), "1000");
}

static void look_at_shared_memory(struct test_process *process)
{
	SCOPED(process_list) struct process_list processes = { 0 };

	if (mono_now() < process->next_shm_look || !shm_is_stirred(&process->share->shm))
		return;
	double began = mono_now();

	tree_processes(process->tree, &processes);
	scratch_claim_shared(process->share, &processes);
	process->next_shm_look = mono_now() + REST_PER_LOOK * (mono_now() - began);
}

static void on_tick(uv_timer_t *timer)
{
	struct test_process *process = timer->data;
	double next = watchdog_tick(&process->watchdog);

	if (watchdog_expired(&process->watchdog))
		drain(process);
	if (process->cut != CUT_NONE || process->is_sampling || tree_has_exited(process->tree))
		return;
	offer_to_oom_killer(process);
	look_at_shared_memory(process);
	inspect_send_vitals(process);
	if (watchdog_expired(&process->watchdog))
		take_stacks(process, CUT_DEADLINE);
	else if (watchdog_finds_blocked(&process->watchdog, process->tree))
		take_stacks(process, CUT_BLOCKED);
	else
		uv_timer_start(timer, on_tick,
			       process->is_spare && !process->oom_score ? REST_MS : (uint64_t)ceil(next * 1000), 0);
}

static void on_sampled(struct hang_analysis *hang_analysis)
{
	struct test_process *process = hang_analysis->timer->data;

	process->is_sampling = false;
	send_order(process, message_new("proceed"));
	uv_timer_start(&process->tick, process->cut == CUT_NONE ? on_tick : on_ctrl_c_timer, 0, 0);
}

void process_sample(struct test_process *process)
{
	if (!process->tree || process->is_sampling)
		return;
	process->is_sampling = true;
	begin_hang_analysis(process, true, on_sampled);
}

void process_expect_progress(struct test_process *process)
{
	bool has_work =
		process->stopping || (!process->waits && (process->leased_count >= 2 || process->has_last_lease));

	if (process->phase == PHASE_BETWEEN_NODES && !process->is_preparing)
		watchdog_arm(&process->watchdog, has_work ? fmin(fmax(process->node_timeout, 10), 60) : INFINITY);
}

static void on_last_close(uv_handle_t *handle)
{
	struct test_process *process = handle->data;

	buf_drop(&process->unsent_orders);
	lines_drop(&process->event_lines);
	segments_drop(&process->segments);
	capture_drop(&process->stack_dump);
	strv_drop(&process->end.leaked);
	stacks_drop(&process->end.crash);
	hang_analysis_drop(&process->hang_analysis);
	buf_drop(&process->baseline.identity);
	free(process->leased);
	free(process->oom_score);
	free(process->failure);
	free(process);
}

static void on_first_close(uv_handle_t *handle)
{
	struct test_process *process = handle->data;

	uv_close((uv_handle_t *)&process->tick, on_last_close);
}

static void report_end(void *owner)
{
	struct test_process *process = owner;

	worker_send(process->worker, process->last_word);
	message_drop(&process->last_word);
	LIST_UNLINK(process->worker->processes, process);
	output_pipe_close(process->orders);
	output_pipe_close(process->events);
	output_pipe_close(process->output);
	output_pipe_close(process->stacks);
	uv_close((uv_handle_t *)&process->rest, on_first_close);
}

static void finish(uv_timer_t *timer)
{
	struct test_process *process = timer->data;
	struct worker *worker = process->worker;

	process->last_word = events_conclude(process);
	scratch_release(process->share);
	/* The daemon measures a full disk when it hears of the end, and must not count what is about to go. */
	if (process->last_word->disk_full) {
		scratch_sweep(&worker->scratch, worker->loop, report_end, process);
	} else {
		scratch_sweep(&worker->scratch, worker->loop, NULL, NULL);
		report_end(process);
	}
}

static void on_gone(void *owner, struct tree_end *end)
{
	struct test_process *process = owner;
	/* A shutdown signals every process, the worker perhaps last: give its turn a moment to come. */
	bool maybe_shutdown = process->cut == CUT_NONE && WIFSIGNALED(end->status) && WTERMSIG(end->status) == SIGTERM;

	process->tree = NULL;
	shm_watch_add_process(&process->share->shm, end->pid);
	process->end =
		(struct tree_end){ .status = end->status, .stuck = end->stuck, .pid = end->pid, .crash = end->crash };
	end->crash = (struct stacks){ 0 };
	strv_extend(&process->end.leaked, end->leaked.items);
	drain(process);
	uv_timer_stop(&process->rest);
	watch_pipes(process, 0);
	uv_timer_start(&process->tick, finish, maybe_shutdown ? SHARED_SIGNAL_MS : 0, 0);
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

static void spawn(struct test_process *process, const char *title)
{
	struct worker *worker = process->worker;
	SCOPED(str) char *channel = describe_channel(process);
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv env = { 0 };

	strv_extend(&argv, worker->setup->argv.items);
	strv_push(&argv, descriptor_path(worker->plugin_fd).text);
	strv_push(&argv, str_or(title, "campaign"));
	strv_extend(&env, worker->env.items);
	STRV_EACH(change, &worker->setup->changes)
		env_put(&env, change);
	env_set(&env, "CAMPAIGN_CHANNEL", channel);
	process->share = scratch_share(&worker->scratch, process->id, false, &env);
	struct tree_spec spec = { .argv = &argv,
				  .env = &env,
				  .cwd = worker->setup->dir,
				  .in = -1,
				  .out = process->output->far_fd,
				  .errors = process->output->far_fd };

	process->tree = tree_start(worker->loop, &spec, on_gone, process);
}

void process_start(struct worker *worker, const struct order *order)
{
	struct test_process *process = xcalloc(1, sizeof *process);
	cJSON *job = cJSON_CreateObject();

	*process = (struct test_process){ .worker = worker,
					  .id = order->process,
					  .is_spare = order->start.spare,
					  .is_only_process = json_bool(order->start.job, "one_process"),
					  .segments = { .marker = process->marker, .open.limit = MAX_OUTPUT_BYTES },
					  .stack_dump.limit = MAX_TRACEBACK_BYTES,
					  .baseline = doubts_baseline(&worker->doubts),
					  .began = mono_now(),
					  .collect_timeout = order->start.collect_timeout };
	snprintf(process->marker, sizeof process->marker, "\x1e%.24s\x1e", random_hex(24).hex);
	process->orders = output_pipe_open(worker->loop, false, write_orders, process);
	process->events = output_pipe_open(worker->loop, true, on_readable, process);
	process->output = output_pipe_open(worker->loop, true, on_readable, process);
	process->stacks = output_pipe_open(worker->loop, true, on_readable, process);
	uv_timer_init(worker->loop, &process->tick);
	uv_timer_init(worker->loop, &process->rest);
	process->tick.data = process->rest.data = process;
	LIST_APPEND(worker->processes, process);

	json_merge(job, worker->setup->job);
	json_merge(job, order->start.job);
	/* If a change hides the GPU, that is no fault of the GPU. */
	json_set_bool(job, "on_gpu", worker->setup->gpu && !json_bool(job, "is_varied"));
	json_set_str(job, "cache", worker->setup->caches);
	json_set_str(job, "catcher", descriptor_path(worker->catcher_fd).text);
	spawn(process, order->start.title);
	json_set_int(job, "keeper", tree_keeper(process->tree));
	send_order(process, job);
	watch_pipes(process, UV_READABLE);
	watchdog_arm(&process->watchdog, process->collect_timeout);
	uv_timer_start(&process->tick, on_tick, REST_MS, 0);
}

static void become_batch(struct test_process *process)
{
	SCOPED(process_list) struct process_list processes = { 0 };

	if (process->oom_score)
		tree_processes(process->tree, &processes);
	for (size_t i = 0; i < processes.count; i++)
		write_oom_score(processes.items[i].pid, process->oom_score);
	if (process->is_spare)
		scratch_attach(&process->worker->scratch, process->share);
	process->worker->recent.node_begins = process->worker->recent.end;
	process->is_spare = false;
	process->has_lease = true;
}

void process_lease(struct test_process *process, const struct order *order)
{
	if (process->cut != CUT_NONE)
		return;
	if (!process->has_lease && doubt_process(&process->worker->doubts, &process->baseline)) {
		process_cut_short(process, CUT_STALE, process->is_only_process);
		return;
	}
	if (!process->has_lease)
		become_batch(process);
	cJSON *lease = message_new("lease"), *nodes = json_array_at(lease, "nodes");

	if (process->leased_first)
		memmove(process->leased, process->leased + process->leased_first,
			process->leased_count * sizeof *process->leased);
	process->leased_first = 0;
	for (size_t i = 0; i < order->lease.nodes.count; i++) {
		const struct leased *node = &order->lease.nodes.items[i];
		cJSON *entry = cJSON_CreateArray();

		*ARRAY_PUSH(process->leased, process->leased_count) = (struct leased_node){ node->key, node->timeout };
		json_push_num(entry, node->key);
		json_push_str(entry, str_or(node->id, ""));
		json_push_num(entry, node->timeout);
		cJSON_AddItemToArray(entry, cJSON_CreateBool(node->sync_start));
		cJSON_AddItemToArray(nodes, entry);
	}
	process->has_last_lease = order->lease.last;
	json_set_bool(lease, "last", process->has_last_lease);
	if (order->lease.upcoming)
		json_set_str(lease, "upcoming", order->lease.upcoming);
	json_set_int(lease, "upcoming_count", order->lease.upcoming_count);
	json_set_bool(lease, "may_widen", order->lease.may_widen);
	send_order(process, lease);
	process_expect_progress(process);
}

void process_proceed(struct test_process *process, bool is_excused)
{
	process->failure_is_excused |= is_excused;
	send_order(process, message_new("proceed"));
	if (process->phase == PHASE_IN_NODE)
		watchdog_arm(&process->watchdog, process->node_timeout);
	process->waits = false;
	process_expect_progress(process);
}

void process_stop(struct test_process *process)
{
	drain(process);
	if (process->phase == PHASE_COLLECTING) {
		process_interrupt(process, CAUSE_NONE, process->is_only_process);
		return;
	}
	process->stopping = true;
	send_order(process, message_new("stop"));
	process_expect_progress(process);
}

void process_interrupt(struct test_process *process, enum cause cause, bool gently)
{
	if (!process->tree)
		return;
	drain(process);
	if (process->cut == CUT_NONE && !tree_has_exited(process->tree)) {
		process->cut_cause = cause;
		process_cut_short(process, CUT_INTERRUPTED, gently && !process->is_spare);
	} else if (!gently) {
		tree_end(process->tree, false);
	}
}
