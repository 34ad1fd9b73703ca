#include "daemon/engine/batch.h"

#include "common/clock.h"
#include "daemon/core/claim.h"
#include "daemon/core/spares.h"
#include "daemon/engine/discover.h"
#include "daemon/engine/run_private.h"
#include "daemon/engine/shared_gpu.h"
#include "daemon/intake/launch.h"
#include "daemon/model/library_logs.h"

enum { LONGEST_PREVIEW = 8 << 20 };
static const double SHORTEST_WAIT = 0.1;

/* What the plugin does after a failure. On a GPU it must ask first, since the failure may have broken the GPU. */
static const char *after_failure(const struct slot_context *context)
{
	const struct run *run = context->run;

	if (run->settings.goes_on)
		return context->gpu ? "ask" : "go";
	return run->work && run->work->judge.may_waive ? "ask" : "stop";
}

static bool runs_tests(const struct slot_context *context, struct job job)
{
	return !job.discovery || discovery_pass_stays(discover_state(context));
}

static const struct file_group *group_of(const struct slot_context *context, struct job job)
{
	return job.discovery ? discovery_pass_group(discover_state(context))
			     : origins_group(context->run->origins, job.file);
}

static int thread_limit(const struct slot_context *context, struct job job)
{
	bool shares_gpu = !job.is_alone && context->grant->kind == DEVICE_GPU && context->run->settings.jobs > 1;

	return shares_gpu && runs_tests(context, job) ? shared_gpu_threads(context->run) : 0;
}

/*
 * Whether a process of the file must stay out of a network namespace: one of its open tests has missed the network, or
 * its last process died before the first test, perhaps for the same reason.
 */
static bool needs_host_network(const struct work *work, const char *file)
{
	for (size_t i = 0; work && i < work->queue.piece_count; i++) {
		const struct piece *piece = &work->queue.pieces[i];

		if (!piece->open || !str_equal(work->suites[piece->suite].path, file))
			continue;
		if (work->queue.suites[piece->suite].early_deaths)
			return true;
		for (int at = piece->from; at < piece->to; at++)
			if (work->queue.nodes[at].piece != NO_PIECE && work->queue.nodes[at].ledger.lacked_network)
				return true;
	}
	return false;
}

/* The trials of a bundle ask more of their processes than to run tests. */
static void add_variation(const struct run *run, cJSON *job)
{
	if (run->plan.variation.logs_calls)
		json_set_bool(job, "logs_calls", true);
	if (run->plan.variation.script) {
		json_set_str(job, "script", run->plan.variation.script);
		json_set(job, "script_env", json_from_strv(&run->plan.variation.script_env));
		json_set_str(job, "script_python", run->build.python);
	}
}

static cJSON *encode_job(const struct slot_context *context, struct job job)
{
	const struct run *run = context->run;
	cJSON *json =
		job.discovery ? collect_request_discovery_job(job.discovery) : origins_job(run->origins, job.file);
	int threads = thread_limit(context, job);

	file_group_add_to_job(group_of(context, job), json);
	add_variation(run, json);
	if (!runs_tests(context, job)) {
		/* The project expects one session at a time, so this one must undo what its hooks have set up. */
		json_set_bool(json, "ends_session", discover_state(context)->request.together);
		return json;
	}
	if (job.discovery)
		json_set_bool(json, "then_runs", true);
	if (!job.discovery && origins_suite(run->origins, job.file)->uses_ports &&
	    !needs_host_network(run->work, job.file))
		json_set_bool(json, "own_network", true);
	json_set_str(json, "after_failure", after_failure(context));
	json_set_bool(json, "one_process", run->settings.has_one_process);
	if (threads)
		json_set(json, "in_company", launch_thread_variables(&run->build.env, threads));
	return json;
}

struct batch *batch_start(struct slot_context *context, enum batch_state state, struct job job)
{
	struct batch *batch = xcalloc(1, sizeof *batch);
	SCOPED(json) cJSON *json = encode_job(context, job);
	SCOPED(str) char *title = xasprintf("campaign %ld: %s", context->run->scope.campaign,
					    runs_tests(context, job) ? str_or(job.file, "all files") : "discovery");

	*batch = (struct batch){ .context = context,
				 .id = ++context->last_process,
				 .state = state,
				 .file = xstrdup(job.file),
				 .sent_job = json_text(json),
				 .has_discovered = job.discovery && runs_tests(context, job),
				 .threads = thread_limit(context, job),
				 .began = mono_now(),
				 .history = { .began = mono_now(),
					      .young_until = INFINITY,
					      .has_own_network = json_bool(json, "own_network") },
				 .piece = NO_PIECE,
				 .running = -1 };
	remote_send(context->remote,
		    &(struct order){
			    .type = ORDER_START,
			    .process = batch->id,
			    .start = { .job = json,
				       .spare = batch_is_spare(state),
				       .collect_timeout = context->run->settings.collect_timeout,
				       .title = title,
				       .env = group_of(context, job)->env,
				       .gpus = job.discovery ? discovery_pass_gpus(discover_state(context)) : 0,
				       .uses_ports = origins_suite(context->run->origins, job.file)->uses_ports } });
	return batch;
}

bool batch_serves(const struct batch *batch, const char *file, bool is_alone)
{
	if (!batch_is_spare(batch->state) || !str_equal(batch->file, file))
		return false;
	if (batch->has_discovered)
		return !(is_alone && batch->threads);
	SCOPED(json) cJSON *json = encode_job(batch->context, (struct job){ .file = file, .is_alone = is_alone });
	SCOPED(str) char *wanted = json_text(json);

	return str_equal(wanted, batch->sent_job);
}

void batch_free(struct batch *batch)
{
	message_drop(&batch->collection_failure);
	free(batch->sent_job);
	free(batch->marks);
	free(batch->file);
	free(batch->leased);
	free(batch);
}

void batch_assign(struct batch *batch, int piece)
{
	const struct slot_context *context = batch->context;
	struct run *run = context->run;

	batch_apply(batch, BATCH_ASSIGNED, CAUSE_NONE);
	batch->piece = piece;
	batch->suite = run->work->queue.pieces[piece].suite;
	batch->history.had_hive = run->work->queue.pieces[piece].rank == RANK_ALONE;
	batch->is_alone = run->work->queue.pieces[piece].exclusive;
	batch->history.on_shared_gpu &= !batch->is_alone;
	if (batch->threads) {
		cJSON_Delete(run->record.on_shared_gpu);
		run_edit(run)->on_shared_gpu = launch_thread_variables(&run->build.env, batch->threads);
	}
	batch->may_widen = !run->plan.variation.script && origins_may_widen(run->origins, batch->file);
	batch->began = mono_now();
	batch->row = store_begin_batch(loop.store, run->scope, context->name, context->host,
				       run->work->suites[batch->suite].key, wall_now());
	run->pace.batches_begun++;
}

static void set_lease(const struct batch *batch, int node, enum lease lease)
{
	const struct run *run = batch->context->run;

	store_set_lease(loop.store, run->scope, run->work->nodes[node].key, lease, wall_now());
}

static void return_leases(const struct batch *batch)
{
	const struct slot_context *context = batch->context;
	struct run *run = context->run;

	for (size_t i = 0; i < batch->leased_count; i++) {
		const struct queue_node *node = &run->work->queue.nodes[batch->leased[i]];

		if (node->leased && node->piece == batch->piece)
			set_lease(batch, batch->leased[i], node->sync_start ? LEASE_GIVEN : LEASE_FREE);
	}
	queue_rewind(&run->work->queue, batch->piece);
	store_end_batch(loop.store, batch->row, wall_now());
	/* The worker closes the window by its own clock, so that may be the cause before we have acted on it. */
	if (batch->started && !run->first_process.is_over)
		run->first_process =
			(struct first_process){ .is_over = true,
						.had_whole_window = context->whole_window > 0,
						.cut_by = wall_now() >= run->window.stop_at ? CAUSE_WINDOW
											    : context->leaving_for };
}

unsigned batch_apply(struct batch *batch, enum batch_event event, enum cause cause)
{
	struct batch_step step = batch_step(batch->state, event);
	struct remote *remote = batch->context->remote;

	batch->state = step.next;
	if (step.actions & BATCH_DO_STOP)
		remote_send(remote, &(struct order){ .type = ORDER_STOP, .process = batch->id });
	if (step.actions & BATCH_DO_INTERRUPT)
		remote_send(remote, &(struct order){ .type = ORDER_INTERRUPT,
						     .process = batch->id,
						     .interrupt = { cause, cause || batch->has_discovered } });
	if (step.actions & BATCH_DO_PROCEED)
		remote_send(remote, &(struct order){ .type = ORDER_PROCEED,
						     .process = batch->id,
						     .is_waived = event == BATCH_RESTART_WAIVED });
	if (step.actions & BATCH_DO_RETURN_LEASES)
		return_leases(batch);
	return step.actions;
}

/* A framework that must be told its tests at the start cannot be given others later. */
bool run_balances_in_process(const struct run *run)
{
	return run->settings.has_one_process && !run->settings.framework->needs_preview && pool_slots(&run->pool) > 1;
}

static int next_node(const struct batch *batch, double time_left)
{
	struct work *work = batch->context->run->work;

	if (batch->leased_count >= (size_t)work->suites[batch->suite].batch_size)
		return -1;
	double time_for_it = time_left + (batch->running >= 0 ? mono_now() - batch->running_since : 0);

	if (run_balances_in_process(batch->context->run) && queue_peek(&work->queue, batch->piece, INFINITY) < 0)
		claim_more(&work->queue, batch->piece);
	int node = queue_peek(&work->queue, batch->piece, time_for_it);

	while (node >= 0 && batch->context->has_leased &&
	       time_limit_passes_over(&batch->context->run->cutoff.limit, &work->queue, node, wall_now())) {
		run_leave_out(batch->context->run, node);
		node = queue_peek(&work->queue, batch->piece, time_for_it);
	}
	return node >= 0 && judge_may_lease(&work->judge, &batch->history, node, !batch->leased_count) ? node : -1;
}

/* The file by itself collects other tests than discovery did, so from now on its batches collect all files. */
static void widen(struct batch *batch)
{
	struct run *run = batch->context->run;

	batch->has_last_lease = true;
	if (!origins_may_widen(run->origins, batch->file))
		return;
	origins_widen(run->origins, batch->file);
	store_put_origins(loop.store, run->scope, run->origins);
	run_log(run, "%s has other tests when collected alone, so its processes collect all files", batch->file);
}

/* The ids of the tests that the batch will probably get, one a line, for a runner that needs them at its start. */
static char *preview(const struct batch *batch, int first, int *count)
{
	const struct work *work = batch->context->run->work;
	struct buf ids = { 0 };
	int batch_size = work->suites[batch->suite].batch_size;

	for (int node = first; node < work->queue.pieces[batch->piece].to && *count < batch_size; node++) {
		if (work->queue.nodes[node].piece != batch->piece || work->queue.nodes[node].pending)
			continue;
		if (ids.len < LONGEST_PREVIEW)
			buf_printf(&ids, "%s\n", work_nodeid(work, node));
		++*count;
	}
	return buf_take(&ids);
}

/* A slot's first test ignores `time_left`. Otherwise a test longer than every window would never get a verdict. */
static void lease(struct batch *batch, int wanted, double time_left)
{
	struct run *run = batch->context->run;
	struct order order = { .type = ORDER_LEASE, .process = batch->id, .lease.may_widen = batch->may_widen };
	int node = next_node(batch, batch->context->has_leased ? time_left : INFINITY);
	SCOPED(str) char *upcoming = run->settings.framework->needs_preview && !batch->leased_count && node >= 0
					     ? preview(batch, node, &order.lease.upcoming_count)
					     : NULL;

	order.lease.upcoming = upcoming;
	for (; wanted > 0 && node >= 0; wanted--, node = next_node(batch, time_left)) {
		const char *nodeid = work_nodeid(run->work, node);

		queue_lease(&run->work->queue, node);
		set_lease(batch, node, batch->running == node ? LEASE_STARTED : LEASE_GIVEN);
		*ARRAY_PUSH(batch->leased, batch->leased_count) = node;
		*ARRAY_PUSH(order.lease.nodes.items, order.lease.nodes.count) =
			(struct leased){ .key = node,
					 .id = nodeid,
					 .timeout = run_timeout_for(run, nodeid),
					 .sync_start = run->work->queue.nodes[node].sync_start };
		batch->context->has_leased = true;
		batch->history.has_rerun_skip |= queue_needs(&run->work->queue, node).before_any_failure;
	}
	batch->has_last_lease = order.lease.last = node < 0 || run->settings.leases_all_at_once;
	remote_send(batch->context->remote, &order);
	free(order.lease.nodes.items);
	loop_commit_soon();
}

static int lease_size(const struct batch *batch)
{
	const struct run *run = batch->context->run;
	enum lease_mode mode = run_balances_in_process(run) ? LEASE_MODEST : LEASE_AHEAD;

	if (batch->wants_all)
		return INT_MAX;
	if (run->settings.leases_all_at_once)
		mode = LEASE_ONCE;
	return queue_lease_size(&run->work->queue, batch->piece, mode, pool_slots(&run->pool));
}

void batch_feed(struct batch *batch, double time_left)
{
	struct run *run = batch->context->run;

	if (batch->state != BATCH_RUNNING)
		return;
	struct queue *queue = &run->work->queue;
	bool collected_otherwise = batch->may_widen && !origins_marks_agree(run->origins, batch->file, batch->marks);
	double limit_in = batch->began + run->settings.batch_timeout - mono_now();
	int wanted = batch->has_last_lease ? 0 : lease_size(batch);

	if (batch->running >= 0)
		queue->suites[batch->suite].running_for =
			fmax(queue->suites[batch->suite].running_for, mono_now() - batch->running_since);
	if (collected_otherwise)
		widen(batch);
	if (collected_otherwise || (batch->started && limit_in <= 0))
		batch_apply(batch, BATCH_STOP, CAUSE_NONE);
	else if (wanted)
		lease(batch, wanted, time_left);
	loop_wake_in(fmax(limit_in, SHORTEST_WAIT));
}

static void on_started(struct batch *batch, int node, const struct message *started)
{
	struct slot_context *context = batch->context;
	struct work *work = context->run->work;

	/* The wait for its turn on the host's network does not count towards --batch-timeout. */
	if (!batch->started && !batch->history.has_own_network &&
	    origins_suite(context->run->origins, batch->file)->uses_ports)
		batch->began = mono_now();
	batch->running = node;
	batch->running_since = mono_now();
	batch->vitals = (struct batch_vitals){ .pid = started->pid, .cores = -1, .timeout = started->timeout };
	batch->history.is_on_first_node = !batch->started++;
	context->nodes_started++;
	work->queue.suites[batch->suite].early_deaths = 0;
	set_lease(batch, node, LEASE_STARTED);
	RUN_EVENT(context->run, "node_started", work->nodes[node].key, EVENT_TEXT("slot", context->name),
		  EVENT_TEXT(context->grant->is_remote ? "host" : NULL, context->host));
	if (work->queue.nodes[node].sync_start) {
		remote_send(context->remote, &(struct order){ .type = ORDER_PROCEED, .process = batch->id });
		loop_commit_soon();
	}
}

static struct ended_attempt attempt_of(const struct batch *batch, enum attempt_kind kind, int node)
{
	return (struct ended_attempt){
		.kind = kind, .node = node, .suite = batch->suite, .batch = batch->row, .process = batch->history
	};
}

/* Returns whether the attempt is a failure that is no reason to end the batch. */
static bool take_attempt(struct batch *batch, int node, const struct message *message)
{
	struct run *run = batch->context->run;
	enum outcome outcome = message->observation.outcome;
	bool is_first = !run->work->queue.nodes[node].ledger.recorded && outcome_is_verdict(outcome);

	run->pool.losses_without_progress = 0;
	if (is_first)
		run->pace.first_attempts++;
	if (batch->history.on_shared_gpu)
		shared_gpu_note_attempt(run, &message->observation);
	queue_report(&run->work->queue, node, outcome < OUTCOME_MISSED ? message->attempt.duration : -1);
	bool restart_waived = verdict_take(batch->context, attempt_of(batch, ATTEMPT_OF_TEST, node), message);

	if (is_first)
		run->pace.failure_rate = spares_next_rate(run->pace.failure_rate, run->pace.first_attempts,
							  outcome_is_failure(outcome) && !restart_waived);
	return restart_waived;
}

static unsigned on_attempt(struct batch *batch, int index, const struct message *message)
{
	const struct run *run = batch->context->run;
	const struct queue_node *node = &run->work->queue.nodes[index];
	enum waiting waits = message->attempt.waits;
	struct process_facts facts = { .outcome = message->observation.outcome,
				       .waits = waits == WAITING_USABLE || waits == WAITING_UNUSABLE,
				       .went_on = waits == CONTINUED_UNASKED,
				       .is_spoiled = waits == WAITING_UNUSABLE || message->disk_full,
				       .runner_goes_on = run->settings.goes_on };
	enum batch_event event;

	if (batch->running == index)
		batch->running = -1;
	if (facts.outcome != OUTCOME_UNKNOWN && (node->leased || node->piece == NO_PIECE))
		facts.restart_waived = take_attempt(batch, index, message);
	else if (!node->leased) /* With --repeat, an earlier execution has sent the test elsewhere. */
		set_lease(batch, index, LEASE_FREE);
	if (!judge_process_event(&batch->history, facts, &event))
		return 0;
	/* The process is waiting for our answer, which is sent only after a commit. */
	if (event == BATCH_RESTART_WAIVED)
		loop_commit_soon();
	return batch_apply(batch, event, CAUSE_NONE);
}

static unsigned on_ready(struct batch *batch, const struct message *message)
{
	struct pace *pace = &batch->context->run->pace;

	judge_process_ready(&batch->history, mono_now());
	str_assign(&batch->marks, message->marks);
	pace->start_cost += (message->seconds - pace->start_cost) / fmin(++pace->processes_ready, 8);
	pace->process_memory = fmax(pace->process_memory, message->memory);
	return batch_apply(batch, BATCH_READY, CAUSE_NONE);
}

static void on_no_namespace(struct batch *batch, const char *reason)
{
	struct slot_context *context = batch->context;

	batch->history.has_own_network = false;
	if (!context->lacks_namespaces)
		run_log(context->run, "distributed tests on %s take turns with the others of its host, because %s",
			context->name, str_or(reason, "?"));
	context->lacks_namespaces = true;
}

static void log_unclean_exit(const struct batch *batch, const struct message *ended)
{
	SCOPED(str) char *names = strv_join(&ended->ended.leaked, ", ");
	const char *file = str_or(batch->file, "the session");

	if (ended->ended.leaked.count && batch->started)
		run_log(batch->context->run, "%s leaked processes, which were killed: %s", file, names);
	if (ended->ended.how == ENDING_HUNG)
		run_log(batch->context->run,
			"%s hung after its last test (in teardown, or on a thread that it left) and was killed; its results still count",
			file);
}

static unsigned on_ended(struct batch *batch, const struct message *ended)
{
	bool blames_suite = batch_runs_nodes(batch->state) && batch_died_early(batch, ended) && !ended->disk_full;
	unsigned actions = batch_apply(batch, BATCH_ENDED, CAUSE_NONE);

	log_unclean_exit(batch, ended);
	if (blames_suite)
		verdict_take(batch->context, attempt_of(batch, DEATH_BEFORE_TESTS, -1),
			     batch->collection_failure ? batch->collection_failure : ended);
	return actions;
}

unsigned batch_handle_message(struct batch *batch, const struct message *message)
{
	const struct work *work = batch->context->run->work;
	bool runs_nodes = batch_runs_nodes(batch->state);
	int node = message->type == MESSAGE_STARTED || message->type == MESSAGE_ATTEMPT ? message->attempt.key : -1;
	bool is_ours = runs_nodes && node >= 0 && node < (int)work->node_count;

	if (message->type == MESSAGE_ATTEMPT && is_ours)
		return on_attempt(batch, node, message);
	if (message->type == MESSAGE_READY)
		return on_ready(batch, message);
	if (message->type == MESSAGE_ENDED)
		return on_ended(batch, message);
	/* A process may exit in the background, unless a check or a test that needs the device alone must follow. */
	if (message->type == MESSAGE_DONE && runs_nodes && !batch->context->gpu &&
	    !work->queue.pieces[batch->piece].exclusive)
		return batch_apply(batch, BATCH_DONE, CAUSE_NONE);
	if (message->type == MESSAGE_STARTED && is_ours)
		on_started(batch, node, message);
	else if (message->type == MESSAGE_VITALS)
		batch->vitals = (struct batch_vitals){ .pid = batch->vitals.pid,
						       .cores = message->vitals.cores,
						       .timeout = message->timeout,
						       .quiet = message->vitals.quiet };
	else if (message->type == MESSAGE_UNREAD)
		strv_extend(&run_edit(batch->context->run)->unread, message->unread.items);
	else if (message->type == MESSAGE_LOGS && message->logs)
		store_put_document(loop.store, run_root(batch->context->run)->scope, LOGS_DOCUMENT, message->logs);
	else if (message->type == MESSAGE_NO_NAMESPACE)
		on_no_namespace(batch, message->text);
	else if (message->type == MESSAGE_WANTS_ALL)
		batch->wants_all = true;
	else if (message->type == MESSAGE_WIDEN)
		widen(batch);
	else if (message->type == MESSAGE_SESSION_FAILURE && batch->started && !message->disk_full)
		verdict_take(batch->context, attempt_of(batch, FAILURE_OUTSIDE_TESTS, -1), message);
	else if (message->type == MESSAGE_UNCOLLECTABLE && !batch->collection_failure)
		batch->collection_failure = message_copy(message);
	return 0;
}

void batch_lose(struct batch *batch, enum cause cause)
{
	struct run *run = batch->context->run;

	if (!batch_runs_nodes(batch->state))
		return;
	/* The worker may have died before it reported a start. To find the cause, commit each start first now. */
	ARRAY_EACH(node, batch->leased, batch->leased_count)
		run->work->queue.nodes[*node].sync_start = cause == CAUSE_WORKER_LOST;
	if (batch->running < 0)
		return;
	verdict_lose_node(run, batch->context, attempt_of(batch, ATTEMPT_OF_TEST, batch->running),
			  wall_now() - (mono_now() - batch->running_since), cause);
	run->pool.losses_without_progress = 0;
}
