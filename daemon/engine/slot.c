/* A slot and its worker. */
#include "daemon/engine/slot.h"

#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/engine/cluster.h"
#include "daemon/engine/gpus.h"
#include "daemon/engine/verdict.h"
#include "daemon/engine/work.h"
#include "daemon/intake/launch.h"
#include "proto/version.h"

enum { MOST_FRUITLESS_LOSSES = 10, DAEMON_SILENCE = 60 };

enum leave slot_leave(const struct slot *slot)
{
	return slot->holding->leave;
}

void slot_order(struct slot *slot, const char *type, const struct batch *batch, cJSON *fields)
{
	cJSON *order = fields ? fields : cJSON_CreateObject();

	json_set_str(order, "type", type);
	if (batch)
		json_set_int(order, "process", batch->id);
	remote_send(slot->remote, order);
	engine_poke();
}

void slot_add(struct holding *holding, int number)
{
	struct slot *slot = xcalloc(1, sizeof *slot);

	*slot = (struct slot){ .holding = holding,
			       .run = holding->run,
			       .id = ++holding->run->slots_made,
			       .piece = NO_PIECE,
			       .check_due = holding->kind != ON_CPU,
			       .wants_tensor_check = number == 0,
			       .unsettled = cJSON_CreateArray(),
			       .activity = ACTIVITY_IDLE,
			       .activity_since = mono_now() };
	snprintf(slot->name, sizeof slot->name, "%s.%d", holding->name, number);
	LIST_APPEND(holding->slots, slot);
}

void slot_free(struct slot *slot)
{
	if (slot->remote)
		remote_abandon(slot->remote);
	while (slot->batches)
		batch_free(slot, slot->batches);
	discover_abandon(slot);
	check_forget(slot);
	slot_release_piece(slot);
	if (slot->run->work)
		queue_forget_owner(&slot->run->work->queue, slot->id);
	LIST_UNLINK(slot->holding->slots, slot);
	cJSON_Delete(slot->unsettled);
	free(slot->host);
	free(slot->job);
	free(slot);
}

static void hear_hello(struct slot *slot, const cJSON *hello)
{
	str_assign(&slot->host, json_str(hello, "host"));
	str_assign(&slot->job, json_str(hello, "job"));
	slot->cores = (int)json_int(hello, "cores", 1);
	slot->memory = json_num(hello, "memory", 0);
	if (!str_equal(json_str(hello, "version"), CAMPAIGN_VERSION))
		run_halt(slot->run, "preflight_failed",
			 "%s runs campaignd %s, not " CAMPAIGN_VERSION ": restart the daemon with "
			 "'campaign daemon stop', then resume",
			 slot->host, str_or(json_str(hello, "version"), "?"));
}

static void hear_unfit(struct slot *slot, const char *problem)
{
	struct run *run = slot->run;

	if (slot->holding->kind == ON_CLUSTER)
		holding_fail(slot, 0, problem);
	else if (str_ends(problem, "No space left on device"))
		run->disk_full = true;
	else
		run_halt(run, "preflight_failed", "%s; mend that, then resume", problem);
}

/* A spare's context may have been caught in the fault or the reset, even if the next check passes. */
static void hear_fault(struct slot *slot, const char *line)
{
	holding_drop_spares(slot->holding);
	LIST_EACH(other, slot->holding->slots)
		if (other->current)
			other->current->saw_fault = true;
	GPU_EACH(entry, slot->holding->devices)
		gpu_record_fault(entry, line);
	run_say(slot->run, "%s: %s", slot->name, line);
}

static void on_message(void *owner, const cJSON *message)
{
	struct slot *slot = owner;
	const char *type = json_str(message, "type"), *text = str_or(json_str(message, "text"), "");
	long process = json_int(message, "process", -1);

	LIST_EACH(batch, slot->batches) {
		if (batch->id == process) {
			batch_hear(slot, batch, message);
			return;
		}
	}
	if (str_equal(type, "hello"))
		hear_hello(slot, message);
	else if (str_equal(type, "fit"))
		slot->ready = slot->holding->granted = true;
	else if (str_equal(type, "unfit"))
		hear_unfit(slot, text);
	else if (str_equal(type, "fault"))
		hear_fault(slot, text);
	else if (str_equal(type, "command_done"))
		check_hear(slot, message);
}

void slot_lose(struct slot *slot, const char *cause, bool had_whole_allocation)
{
	struct batch *batch = slot->current;
	struct run *run = slot->run;

	slot->had_whole_allocation = had_whole_allocation;
	if (batch && batch->role == ROLE_BATCH) {
		/* The worker may have taken news of a start with it. Next time, each start is stored first. */
		for (size_t i = 0; i < batch->leased_count; i++)
			run->work->queue.nodes[batch->leased[i]].careful = str_equal(cause, "worker_lost");
		if (batch->running >= 0)
			verdict_lose_node(run, slot, batch->running, wall_now() - (mono_now() - batch->running_since),
					  cause);
		batch_retire(slot, batch);
	}
	while (slot->batches)
		batch_free(slot, slot->batches);
	discover_abandon(slot);
	check_forget(slot);
	slot->check_due = slot->holding->kind != ON_CPU;
}

static void replace_worker(struct slot *slot, const struct remote_end *end)
{
	struct run *run = slot->run;
	SCOPED(str) char *said = text_last_line(end->errors);

	run_say(run, "%s: its worker %s, and is replaced%s%s", slot->name,
		end->fell_silent ? "fell silent" : "was lost", *said ? ": " : "", said);
	run->next_worker_at = mono_now() + backoff_seconds(run->fruitless_losses++, 50) / 50;
	slot_lose(slot, "worker_lost", false);
	if (run->fruitless_losses >= MOST_FRUITLESS_LOSSES * run_planned_slots(run))
		run_halt(run, "preflight_failed",
			 "its workers keep dying before any test ends: see %s/daemon.log, then resume", engine.home);
	if (end->stuck.pid && slot->holding->devices) {
		GPU_EACH(entry, slot->holding->devices)
			gpus[entry].stuck = end->stuck;
		holding_fail(slot, slot->holding->devices, "a process of ours cannot be killed");
	}
}

static void on_gone(void *owner, const struct remote_end *end)
{
	struct slot *slot = owner;

	slot->remote = NULL;
	slot->ready = false;
	if (slot->holding->kind == ON_CLUSTER)
		cluster_job_ended(slot, end);
	else if (!slot->closing)
		replace_worker(slot, end);
}

static void send_setup(struct slot *slot)
{
	struct run *run = slot->run;
	const struct holding *holding = slot->holding;
	SCOPED(strv) struct strv env = { 0 };
	SCOPED(strv) struct strv masks = { 0 };
	/* Caches are local to each host, and the state folder is not. */
	SCOPED(str) char *caches =
		holding->kind == ON_CLUSTER ? xasprintf("%s/caches", run->temporary) : run_artifact(run, "caches");
	SCOPED(str) char *name = xasprintf("%s-%s", slot->name, random_hex(6).hex);

	strv_extend(&env, run->env.items);
	if (holding->kind != ON_CPU || json_bool(run_placement(run), "hide_gpus"))
		gpus_visibility(holding->devices, &masks);
	for (size_t i = 0; i < masks.count; i++)
		if (holding->kind != ON_CLUSTER || !strchr(masks.items[i], '='))
			env_put(&env, masks.items[i]);
	cJSON *setup = launch_setup(&(struct launch){ run->options, run->project, &env }, run->temporary, caches);

	json_set_str(setup, "name", name);
	json_set_bool(setup, "gpu", holding->kind != ON_CPU);
	json_set_bool(setup, "cluster", holding->kind == ON_CLUSTER);
	json_set_num(setup, "daemon_silence", holding->kind == ON_CLUSTER ? DAEMON_SILENCE : NAN);
	GPU_EACH(entry, holding->devices)
		json_push_str(json_array_at(setup, "buses"), gpu_bus(entry));
	remote_send(slot->remote, setup);
}

static void start_worker(struct slot *slot)
{
	static const struct remote_handlers handlers = { on_message, on_gone };

	if (slot->holding->kind != ON_CLUSTER && mono_now() < slot->run->next_worker_at) {
		engine_wake_in(slot->run->next_worker_at - mono_now());
		return;
	}
	slot->remote = slot->holding->kind == ON_CLUSTER ? cluster_start_worker(slot, &handlers)
							 : remote_start(NULL, NULL, &handlers, slot);
	slot->told_stop_at = INFINITY;
	send_setup(slot);
}

static void tell_closing_time(struct slot *slot)
{
	if (slot->remote && slot->told_stop_at != slot->run->window.stop_at) {
		cJSON *fields = cJSON_CreateObject();

		slot->told_stop_at = slot->run->window.stop_at;
		json_set_num(fields, "closes", slot->told_stop_at);
		slot_order(slot, "window", NULL, fields);
	}
}

static const char *why_leaving(const struct slot *slot)
{
	const struct run *run = slot->run;

	if (slot->holding->failed)
		return "gpu_unhealthy";
	if (run->wish == WISH_CANCEL || json_bool(run->memory, "urgent"))
		return run->wish == WISH_CANCEL ? "cancel" : "pause";
	return run->window.closed ? "window" : "daemon_stopped";
}

static void wind_down(struct slot *slot, enum leave leave)
{
	const char *cause = why_leaving(slot);

	spares_drop(slot);
	LIST_EACH(batch, slot->batches) {
		if (leave == LEAVE_NOW || batch->role == ROLE_DISCOVERY)
			batch_interrupt(slot, batch, cause, !str_equal(cause, "window"));
		else if (batch->role == ROLE_BATCH)
			batch_stop(slot, batch);
	}
	if (leave == LEAVE_NOW && slot_is_checking(slot) && !slot->check_cancelled) {
		slot->check_cancelled = true;
		slot_order(slot, "cancel_commands", NULL, NULL);
	}
}

/* The last word on a GPU that ran out of work is the campaign's own torch's. */
static void plan_final_check(struct slot *slot)
{
	const struct run *run = slot->run;
	bool out_of_work = run->work && !queue_has_unclaimed(&run->work->queue) && run->wish == WISH_GO;

	if (slot->checked_at_end || slot != slot->holding->slots || slot->current || slot_is_checking(slot) ||
	    !out_of_work || !slot->holding->proven || slot->holding->kind == ON_CPU || slot->holding->is_probe ||
	    !check_adds_tensors(run))
		return;
	slot->checked_at_end = slot->check_due = slot->used_since_check = slot->wants_tensor_check = true;
}

static struct slot_facts gather(const struct slot *slot)
{
	const struct run *run = slot->run;
	const struct holding *holding = slot->holding;

	return (struct slot_facts){
		.leave = slot_leave(slot),
		.worker_ready = slot->ready,
		.occupied = (slot->current && !slot->current->awaits_check) || slot_is_checking(slot),
		.has_processes = slot->batches,
		.check_due = slot->check_due,
		.used_since_check = slot->used_since_check,
		.may_use_device = holding->proven || slot == holding->slots,
		.discovered = run->work,
		.discovery_wanted = !run->frozen && !run->freezing && (!run->discoverer || run->discoverer == slot),
		.held_back = (!holding->is_probe && (run->probing || run->probe_due)) ||
			     (holding->exclusive && holding->exclusive != slot)
	};
}

static void account_time(struct slot *slot)
{
	const struct batch *batch = slot->current;
	double now = mono_now();

	if (holding_is_working(slot->holding))
		slot->run->slot_time[slot->activity] += now - slot->activity_since;
	slot->activity_since = now;
	if (slot_is_checking(slot))
		slot->activity = ACTIVITY_CHECKS;
	else if (batch && batch->role == ROLE_BATCH && batch->ready)
		slot->activity = ACTIVITY_TESTS;
	else
		slot->activity = batch || !slot->ready || !slot->run->work ? ACTIVITY_STARTUP : ACTIVITY_IDLE;
}

static void close_slot(struct slot *slot)
{
	verdict_settle(slot, GPU_UNCHECKED);
	if (slot->piece != NO_PIECE && slot->run->is_bisection) {
		slot_release_piece(slot);
		trial_advance(slot->run);
	}
	slot_release_piece(slot);
	discover_abandon(slot);
	slot->closing = true;
	if (slot->remote)
		remote_close(slot->remote);
}

static void act(struct slot *slot)
{
	enum leave leave = slot_leave(slot);

	if (leave != STAY)
		wind_down(slot, leave);
	if (leave == LEAVE_AT_BOUNDARY)
		plan_final_check(slot);
	struct slot_facts facts = gather(slot);
	enum slot_action action = slot_next(&facts);

	if (!slot->remote && action != SLOT_CLOSE)
		start_worker(slot);
	tell_closing_time(slot);
	switch (action) {
	case SLOT_WAIT:
		break;
	case SLOT_CHECK:
		check_begin(slot);
		break;
	case SLOT_DISCOVER:
		discover_begin(slot);
		break;
	case SLOT_BATCH:
		batch_begin(slot);
		break;
	case SLOT_CLOSE:
		close_slot(slot);
		return;
	}
	if (leave == STAY) {
		batch_feed(slot);
		spares_adjust(slot);
	}
}

void slot_advance(struct slot *slot)
{
	if (!slot->closing && !slot->inquest)
		act(slot);
	account_time(slot);
	if (slot->closing && !slot->remote && !slot->inquest)
		slot_free(slot);
}
