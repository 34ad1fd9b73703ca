/* A slot's pytest processes: choosing a batch's work, leasing nodes to it, and hearing how it went. */
#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/engine/gpus.h"
#include "daemon/engine/slot.h"
#include "daemon/engine/verdict.h"
#include "daemon/engine/work.h"
#include "daemon/framework/pytest/origins.h"
#include "daemon/store/runs.h"

static const double CLAIM_INTERVAL = 0.1, CLUSTER_PROBE_INTERVAL = 300;

struct batch *batch_start(struct slot *slot, enum role role, cJSON *job)
{
	struct batch *batch = xcalloc(1, sizeof *batch);
	cJSON *order = cJSON_CreateObject();

	*batch = (struct batch){ .id = ++slot->last_process,
				 .role = role,
				 .file = xstrdup(json_str(job, "file")),
				 .job = json_copy(job),
				 .running = -1,
				 .piece = NO_PIECE,
				 .began = mono_now() };
	LIST_APPEND(slot->batches, batch);
	json_set(order, "job", job);
	json_set_bool(order, "spare", role == ROLE_SPARE);
	json_set_num(order, "collect_timeout", slot->run->settings.collect_timeout);
	slot_order(slot, "start", batch, order);
	return batch;
}

static cJSON *job_for(const struct slot *slot, const char *file)
{
	const struct run *run = slot->run;
	cJSON *job = origins_job(run->origins, file);
	bool goes_on = run->is_bisection || (run->settings.goes_on && slot->holding->kind == ON_CPU);

	json_set_str(job, "after_failure", goes_on ? "go" : run->settings.goes_on ? "ask" : "stop");
	return job;
}

struct batch *batch_start_for(struct slot *slot, enum role role, const char *file)
{
	return batch_start(slot, role, job_for(slot, file));
}

/* A spare may date from before discovery knew how the file must be collected. */
bool batch_serves(const struct slot *slot, const struct batch *batch, const char *file)
{
	SCOPED(json) cJSON *job =
		batch->role == ROLE_SPARE && str_equal(batch->file, file) ? job_for(slot, file) : NULL;

	return job && cJSON_Compare(job, batch->job, true);
}

void batch_free(struct slot *slot, struct batch *batch)
{
	if (slot->current == batch)
		slot->current = NULL;
	LIST_UNLINK(slot->batches, batch);
	cJSON_Delete(batch->collection_failure);
	cJSON_Delete(batch->job);
	free(batch->marks);
	free(batch->file);
	free(batch->leased);
	free(batch);
}

void slot_release_piece(struct slot *slot)
{
	if (slot->piece != NO_PIECE && slot->run->work)
		queue_release(&slot->run->work->queue, slot->piece);
	slot->piece = NO_PIECE;
	if (slot->holding->exclusive == slot)
		slot->holding->exclusive = NULL;
}

/* History never holds back a slot's first node, or a node longer than every window would never get its verdict. */
static double time_left(const struct slot *slot)
{
	return slot->has_leased ? window_time_left(slot->run) : INFINITY;
}

struct claim slot_claim(const struct slot *slot)
{
	const struct run *run = slot->run;

	return (struct claim){ slot->id, run_planned_slots(run), run->start_cost, time_left(slot),
			       spares_warm_suite(slot) };
}

static void relieve_hoarder(struct run *run)
{
	int hoarder = claim_hoarder(&run->work->queue, run->start_cost);

	LIST_EACH(holding, run->holdings)
		LIST_EACH(slot, holding->slots)
			if (slot->id == hoarder && slot->current)
				batch_stop(slot, slot->current);
}

static void find_work(struct slot *slot)
{
	struct run *run = slot->run;
	struct queue *queue = &run->work->queue;
	double now = mono_now();

	/* Looking for a split walks the nodes, so an idle slot does it only now and then. */
	if (now < slot->next_claim_at && !queue_has_unclaimed(queue)) {
		engine_wake_in(slot->next_claim_at - now);
		return;
	}
	struct claim claim = slot_claim(slot);

	slot->piece = claim_piece(queue, &claim);
	if (slot->piece != NO_PIECE)
		return;
	if (queue_has_unclaimed(queue) && !isinf(time_left(slot)) && !run->window.nothing_fits) {
		run->window.nothing_fits = true;
		engine_poke();
	}
	relieve_hoarder(run);
	slot->next_claim_at = now + CLAIM_INTERVAL;
	engine_wake_in(CLAIM_INTERVAL);
}

/* Returns whether the device is now this slot's alone. */
static bool clear_device(struct slot *slot)
{
	bool clear = true;

	slot->holding->exclusive = slot;
	LIST_EACH(other, slot->holding->slots) {
		if (other != slot && other->current)
			batch_stop(other, other->current);
		LIST_EACH(batch, other->batches) {
			bool is_usable =
				other == slot && batch == slot->batches &&
				batch_serves(
					slot, batch,
					slot->run->work->suites[slot->run->work->queue.pieces[slot->piece].suite].path);

			if (batch->role == ROLE_SPARE && !is_usable)
				batch_interrupt(other, batch, NULL, false);
			clear &= is_usable;
		}
		clear &= other == slot || (!slot_is_checking(other) && !(other->check_due && other->used_since_check));
	}
	return clear;
}

static struct batch *take_spare(const struct slot *slot, const char *file)
{
	struct batch *found = NULL;

	LIST_EACH(batch, slot->batches)
		if (batch_serves(slot, batch, file) && (!found || batch->ready > found->ready))
			found = batch;
	return found;
}

void batch_begin(struct slot *slot)
{
	struct run *run = slot->run;
	struct work *work = run->work;

	if (slot->piece != NO_PIECE && (slot->gives_piece_up || (run->is_bisection && work->trial_begun) ||
					queue_peek(&work->queue, slot->piece, time_left(slot)) < 0))
		slot_release_piece(slot);
	slot->gives_piece_up = false;
	if (trial_advance(run))
		return;
	if (slot->piece == NO_PIECE)
		find_work(slot);
	if (slot->piece == NO_PIECE || (work->queue.pieces[slot->piece].exclusive && !clear_device(slot)))
		return;
	int suite = work->queue.pieces[slot->piece].suite;
	struct batch *batch = take_spare(slot, work->suites[suite].path);

	slot->current = batch = batch ? batch : batch_start_for(slot, ROLE_BATCH, work->suites[suite].path);
	batch->role = ROLE_BATCH;
	batch->suite = suite;
	batch->may_widen = origins_may_widen(run->origins, batch->file);
	batch->piece = slot->piece;
	batch->began = mono_now();
	batch->row = store_begin_batch(engine.store, run->scope, slot->name, slot->host, work->suites[suite].key,
				       wall_now());
	slot->next_spares_at = 0;
	work->trial_begun = true;
	run->batches_begun++;
	/* A cluster's hosts cannot see the list of files that is checked before each batch. */
	run->probe_due |=
		run->kind == ON_CLUSTER && !run->probing && mono_now() > run->probed_at + CLUSTER_PROBE_INTERVAL;
}

static void lease_node(struct slot *slot, struct batch *batch, int node, cJSON *nodes)
{
	struct run *run = slot->run;
	const char *nodeid = work_nodeid(run->work, node);
	cJSON *entry = json_push_object(nodes);

	queue_lease(&run->work->queue, node);
	*ARRAY_PUSH(batch->leased, batch->leased_count) = node;
	store_set_lease(engine.store, run->scope, run->work->nodes[node].key,
			batch->running == node ? LEASE_STARTED : LEASE_GIVEN, wall_now());
	json_set_int(entry, "key", node);
	json_set_str(entry, "id", nodeid);
	json_set_num(entry, "timeout", run_timeout_for(run, nodeid));
	if (run->work->queue.nodes[node].careful)
		json_set_bool(entry, "careful", true);
	slot->has_leased = true;
}

static int next_node(const struct slot *slot, const struct batch *batch)
{
	if (batch->leased_count >= (size_t)slot->run->work->suites[batch->suite].batch_size)
		return -1;
	double running_for = batch->running >= 0 ? mono_now() - batch->running_since : 0;
	struct queue *queue = &slot->run->work->queue;
	int node = queue_peek(queue, batch->piece, slot->run->is_bisection ? INFINITY : time_left(slot) + running_for);
	bool is_retry = node >= 0 && queue->repeat == 1 && queue->nodes[node].ledger.counted;

	return is_retry && batch->leased_count ? -1 : node; /* a retry is the first node of its process */
}

/* Its own file was not enough to collect what discovery did, so from now on the suite's batches collect all files. */
static void widen(struct slot *slot, struct batch *batch)
{
	struct run *run = slot->run;

	batch->has_last_lease = true;
	if (!origins_may_widen(run->origins, batch->file))
		return;
	origins_widen(run->origins, batch->file);
	store_put_document(engine.store, run->scope, "origins", run->origins);
	run_say(run, "%s collects differently by itself, so its batches collect all files", batch->file);
}

void batch_feed(struct slot *slot)
{
	struct batch *batch = slot->current;
	struct run *run = slot->run;

	if (!batch || batch->role != ROLE_BATCH || !batch->ready || batch->stopping)
		return;
	struct queue *queue = &run->work->queue;

	if (batch->may_widen && !origins_marks_agree(run->origins, batch->file, batch->marks)) {
		widen(slot, batch);
		batch_stop(slot, batch);
		return;
	}
	if (batch->running >= 0)
		queue->suites[batch->suite].running_for =
			fmax(queue->suites[batch->suite].running_for, mono_now() - batch->running_since);
	if (batch->started && mono_now() - batch->began >= run->settings.batch_timeout && !run->is_bisection) {
		batch_stop(slot, batch);
		return;
	}
	engine_wake_in(fmax(batch->began + run->settings.batch_timeout - mono_now(), CLAIM_INTERVAL));
	int wanted = queue_lease_size(queue, batch->piece), node;

	if (batch->has_last_lease || !wanted)
		return;
	cJSON *order = cJSON_CreateObject(), *nodes = json_array_at(order, "nodes");

	if (!batch->leased_count && slot->holding->kind != ON_CLUSTER) {
		SCOPED(str) char *identity = run_artifact(run, "identity");

		json_set_str(order, "identity", identity);
	}
	for (; wanted > 0 && (node = next_node(slot, batch)) >= 0; wanted--)
		lease_node(slot, batch, node, nodes);
	batch->has_last_lease = next_node(slot, batch) < 0;
	json_set_bool(order, "may_widen", batch->may_widen);
	json_set_bool(order, "last", batch->has_last_lease);
	slot_order(slot, "lease", batch, order);
	engine_commit_soon();
}

void batch_stop(struct slot *slot, struct batch *batch)
{
	if (!batch->stopping)
		slot_order(slot, "stop", batch, NULL);
	batch->stopping = true;
}

void batch_interrupt(struct slot *slot, struct batch *batch, const char *cause, bool gently)
{
	if (batch->interrupted)
		return;
	cJSON *order = cJSON_CreateObject();

	batch->stopping = batch->interrupted = true;
	if (batch->role == ROLE_SPARE)
		batch->role = ROLE_LEAVING;
	json_set_str(order, "cause", cause);
	json_set_bool(order, "gently", gently);
	slot_order(slot, "interrupt", batch, order);
}

void batch_retire(struct slot *slot, struct batch *batch)
{
	struct run *run = slot->run;

	if (batch->role == ROLE_BATCH) {
		for (size_t i = 0; i < batch->leased_count; i++) {
			const struct queue_node *node = &run->work->queue.nodes[batch->leased[i]];

			if (node->leased)
				store_set_lease(engine.store, run->scope, run->work->nodes[batch->leased[i]].key,
						node->careful ? LEASE_GIVEN : LEASE_FREE, 0);
		}
		queue_rewind(&run->work->queue, batch->piece);
		store_end_batch(engine.store, batch->row, wall_now());
	}
	if (slot->current == batch) {
		slot->current = NULL;
		slot->check_due = slot->used_since_check = slot->holding->kind != ON_CPU;
	}
	batch->role = ROLE_LEAVING;
}

static void hear_ready(struct slot *slot, struct batch *batch, const cJSON *message)
{
	struct run *run = slot->run;

	batch->ready = true;
	str_assign(&batch->marks, json_str(message, "marks"));
	run->start_cost += (json_num(message, "seconds", 0) - run->start_cost) / fmin(++run->processes_ready, 8);
	run->process_memory = fmax(run->process_memory, json_num(message, "memory", 0));
}

static void hear_started(struct slot *slot, struct batch *batch, int node)
{
	struct run *run = slot->run;
	cJSON *data = cJSON_CreateObject();

	batch->running = node;
	batch->running_since = mono_now();
	batch->started++;
	slot->nodes_started++;
	run->work->suites[batch->suite].early_deaths = 0;
	store_set_lease(engine.store, run->scope, run->work->nodes[node].key, LEASE_STARTED, wall_now());
	json_set_str(data, "slot", slot->name);
	if (slot->holding->kind == ON_CLUSTER)
		json_set_str(data, "host", slot->host);
	run_event(run, "node_started", run->work->nodes[node].key, data);
	if (run->work->queue.nodes[node].careful) {
		slot_order(slot, "proceed", batch, NULL);
		engine_commit_soon();
	}
}

static void report_untidy_end(struct slot *slot, const struct batch *batch, const cJSON *ended)
{
	SCOPED(strv) struct strv leaked = { 0 };

	json_to_strv(json_get(ended, "leaked"), &leaked);
	SCOPED(str) char *names = strv_join(&leaked, ", ");

	if (leaked.count && batch->started)
		run_say(slot->run, "%s leaked processes, which were killed: %s", str_or(batch->file, "the session"),
			names);
	if (str_equal(json_str(ended, "how"), "hung"))
		run_say(slot->run,
			"%s hung after its last test (in teardown, or on a thread that it left) and was killed; its verdicts stand",
			str_or(batch->file, "the session"));
}

static void fence_if_stuck(struct slot *slot, const cJSON *ended)
{
	long stuck = json_int(ended, "stuck", 0), blocked = json_int(ended, "blocked", 0);

	if (!stuck && !blocked)
		return;
	SCOPED(str) char *problem =
		xasprintf(stuck ? "process %ld cannot be killed" : "process %ld stayed blocked in the kernel",
			  stuck ? stuck : blocked);

	GPU_EACH(entry, slot->holding->devices)
		gpus[entry].stuck =
			(struct process){ .pid = (pid_t)stuck, .start_ticks = json_int(ended, "stuck_start", 0) };
	if (slot->holding->kind == ON_CPU)
		run_say(slot->run, "%s: %s", slot->name, problem);
	else
		holding_fail(slot, slot->holding->devices, problem);
}

static void hear_ended(struct slot *slot, struct batch *batch, const cJSON *ended)
{
	struct run *run = slot->run;
	const char *how = json_str(ended, "how");
	bool died_early = !batch->started && (str_equal(how, "died") || batch->collection_failure);
	enum role role = batch->role;

	run->probe_due |= str_equal(how, "stale");
	run->disk_checked_at = json_bool(ended, "disk_full") ? -INFINITY : run->disk_checked_at;
	report_untidy_end(slot, batch, ended);
	batch_retire(slot, batch);
	if (role == ROLE_DISCOVERY)
		discover_hear(slot, ended);
	if (role == ROLE_SPARE && died_early)
		spares_note_death(slot, batch->file);
	if (role == ROLE_BATCH && died_early && !json_bool(ended, "disk_full"))
		verdict_take_early_death(slot, batch->suite,
					 batch->collection_failure ? batch->collection_failure : ended);
	batch_free(slot, batch);
	fence_if_stuck(slot, ended);
}

static void hear_waiting(struct slot *slot, struct batch *batch, const cJSON *attempt)
{
	if (batch->saw_fault || json_bool(attempt, "disk_full") || !str_equal(json_str(attempt, "waits"), "fit"))
		batch_stop(slot, batch);
	if (!batch->stopping)
		batch->awaits_check = slot->check_due = slot->used_since_check = true;
}

static bool is_ours(const struct slot *slot, const struct batch *batch, long node)
{
	return batch->role == ROLE_BATCH && node >= 0 && node < (long)slot->run->work->node_count;
}

void batch_hear(struct slot *slot, struct batch *batch, const cJSON *message)
{
	const char *type = json_str(message, "type");
	long node = json_int(message, "key", -1);

	if (str_equal(type, "started") && is_ours(slot, batch, node)) {
		hear_started(slot, batch, (int)node);
	} else if (str_equal(type, "attempt") && is_ours(slot, batch, node)) {
		batch->running = batch->running == node ? -1 : batch->running;
		verdict_take_attempt(slot, batch, (int)node, message);
		if (json_str(message, "waits"))
			hear_waiting(slot, batch, message);
	} else if (str_equal(type, "ended")) {
		hear_ended(slot, batch, message);
	} else if (batch->role == ROLE_DISCOVERY) {
		discover_hear(slot, message);
	} else if (str_equal(type, "widen")) {
		widen(slot, batch);
	} else if (str_equal(type, "session_failure")) {
		verdict_take_session_failure(slot, batch, message);
	} else if (str_equal(type, "ready")) {
		hear_ready(slot, batch, message);
	} else if (str_equal(type, "uncollectable") && !batch->collection_failure) {
		batch->collection_failure = json_copy(message);
	} else if (str_equal(type, "done") && slot->holding->kind == ON_CPU && batch->role == ROLE_BATCH &&
		   !slot->run->work->queue.pieces[batch->piece].exclusive) {
		batch_retire(slot, batch); /* it exits in the background; on a GPU the check must wait for that */
	}
}
