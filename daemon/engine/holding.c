#include "daemon/engine/holding.h"

#include <math.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/core/queue.h"
#include "daemon/device/gpus.h"
#include "daemon/device/pool.h"
#include "daemon/engine/discover.h"
#include "daemon/engine/space.h"
#include "daemon/intake/launch.h"
#include "proto/version.h"

static int free_slot_id(const struct run *run, int from)
{
	SLOT_EACH(slot, run)
	if (slot->id == from)
		return free_slot_id(run, from + 1);
	return from;
}

void holding_take(struct run *run, struct grant grant)
{
	static const enum holding_state first[] = {
		[DEVICE_CPU] = HOLDING_WORKING, [DEVICE_GPU] = HOLDING_PROVING, [DEVICE_CLUSTER] = HOLDING_PENDING
	};
	struct holding *holding = xcalloc(1, sizeof *holding);

	*holding = (struct holding){ NULL,
				     run,
				     grant,
				     grant.is_probe ? HOLDING_PROBING : first[grant.kind],
				     grant.is_probe ? 1 : run->settings.jobs,
				     .check.adds_tensors = true };
	LIST_APPEND(run->holdings, holding);
	for (int number = 0, id = 0; number < holding->jobs; number++) {
		struct slot *slot = xcalloc(1, sizeof *slot);

		*slot = (struct slot){ .holding = holding,
				       .place = { run, &holding->grant,
						  grant.kind == DEVICE_CPU ? NULL : &holding->unsettled,
						  .whole_window = window_whole_length(
							  &run->window, &run->settings.schedule, wall_now()) },
				       .id = id = free_slot_id(run, id + 1),
				       .piece = NO_PIECE,
				       .activity = ACTIVITY_IDLE,
				       .activity_since = mono_now() };
		snprintf(slot->place.name, sizeof slot->place.name, "%s.%d", grant.name, number);
		slot_need_check(slot, CHECK_BEFORE_USE);
		LIST_APPEND(holding->slots, slot);
	}
	loop_poke();
}

void holding_free(struct holding *holding)
{
	LIST_EACH(slot, holding->slots)
		slot_free(slot);
	check_forget(&holding->check);
	unsettled_drop(&holding->unsettled);
	pool_release(&holding->run->pool, &holding->grant);
	LIST_UNLINK(holding->run->holdings, holding);
	free(holding);
	loop_poke();
}

bool holdings_are_working(const struct run *run)
{
	LIST_EACH(holding, run->holdings)
		if (holding_is_working(holding->state))
			return true;
	return false;
}

/* Returns the actions, of which it has done only those that need nothing more to go on. */
static unsigned apply(struct holding *holding, enum holding_event event, const struct holding_facts *facts)
{
	struct holding_step step = holding_step(holding->state, event, facts);
	enum cause for_run = holding->run->standing.cause ? holding->run->standing.cause : CAUSE_PAUSE;

	if (step.next != holding->state && holding_release(step.next) != RELEASE_NEVER)
		LIST_EACH(slot, holding->slots)
			slot->place.leaving_for = event == HOLDING_TICK   ? for_run
						  : event == HOLDING_LOST ? CAUSE_WORKER_LOST
									  : CAUSE_GPU_UNHEALTHY;
	holding->state = step.next;
	GPU_EACH(entry, step.actions & HOLDING_DO_UNFENCE ? holding->grant.devices : 0) {
		gpu_unfence(entry);
		run_say(holding->run, "%s is healthy again", gpu_label(entry).text);
	}
	/* The last word on a GPU that ran out of work is the campaign's own torch's. */
	if ((step.actions & HOLDING_DO_FINAL_CHECK) && check_can_add_tensors(holding->run)) {
		holding->check.adds_tensors = true;
		slot_need_check(holding->slots, CHECK_OWED);
	}
	return step.actions;
}

void holding_tick(struct holding *holding, const struct holding_facts *facts)
{
	if (apply(holding, HOLDING_TICK, facts) & HOLDING_DO_RELEASE) {
		unsettled_settle(&holding->unsettled, GPU_UNCHECKED);
		holding_free(holding);
	}
}

void holding_fail(struct holding *holding, device_set sick, const char *problem)
{
	if (!(apply(holding, HOLDING_SICKENED, NULL) & HOLDING_DO_FENCE))
		return;
	pool_fence(&holding->run->pool, &holding->grant, sick, holding->slots->place.host, problem);
	unsettled_settle(&holding->unsettled, GPU_FAILED);
	LIST_EACH(slot, holding->slots)
		discover_abandon(&slot->place);
	loop_poke();
}

void holding_begin_check(struct slot *runner)
{
	struct holding *holding = runner->holding;

	LIST_EACH(slot, holding->slots)
		slot->need_is_covered = true;
	unsettled_cover(&holding->unsettled);
	check_begin(&holding->check, &runner->place);
}

static void pass_check(struct holding *holding)
{
	if (!holding->run->pool.history->ever_passed)
		run_edit(run_root(holding->run))->devices.ever_passed = true;
	apply(holding, HOLDING_CHECK_PASSED, NULL);
	unsettled_settle(&holding->unsettled, GPU_HEALTHY);
	LIST_EACH(slot, holding->slots) {
		if (slot->need_is_covered)
			slot->need = CHECK_NOT_NEEDED;
		if (slot->need_is_covered && slot->current && !slot->place.has_tripped)
			batch_apply(slot->current, BATCH_CHECK_PASSED, CAUSE_NONE);
	}
}

static void hear_command(struct holding *holding, const struct message *done)
{
	struct check_result result = check_hear(&holding->check, done);

	if (result.progress == CHECK_PASSED)
		pass_check(holding);
	else if (result.progress == CHECK_FAILED)
		holding_fail(holding, result.sick, result.problem);
}

static void hear_hello(struct slot *slot, const struct message *message)
{
	str_assign(&slot->place.host, message->hello.host);
	str_assign(&slot->place.job, message->hello.job);
	slot->cores = message->hello.cores;
	slot->memory = message->memory;
	if (!str_equal(message->hello.version, CAMPAIGN_VERSION))
		run_halt(slot->place.run, REASON_PREFLIGHT_FAILED,
			 "%s runs campaignd %s, not " CAMPAIGN_VERSION
			 ": restart the daemon with 'campaign daemon stop', then resume",
			 slot->place.host, str_or(message->hello.version, "?"));
}

static void hear_unfit(struct holding *holding, const char *problem)
{
	if (holding->grant.kind == DEVICE_CLUSTER)
		holding_fail(holding, 0, problem);
	else if (str_ends(problem, "No space left on device"))
		space_doubt(holding->run, true);
	else
		run_halt(holding->run, REASON_PREFLIGHT_FAILED, "%s; mend that, then resume", problem);
	apply(holding, HOLDING_LOST, NULL);
}

/* A spare's context may have been caught in the fault or the reset, even if the next check passes. */
static void hear_fault(struct slot *witness, const char *line)
{
	LIST_EACH(slot, witness->holding->slots) {
		slot_drop_spares(slot);
		if (slot->current)
			slot->current->saw_fault = true;
	}
	GPU_EACH(entry, witness->holding->grant.devices)
		gpu_record_fault(entry, line);
	run_say(witness->place.run, "%s: %s", witness->place.name, line);
}

static void fence_if_stuck(struct slot *slot, const struct message *ended)
{
	struct holding *holding = slot->holding;
	SCOPED(str) char *problem =
		xasprintf(ended->stuck ? "process %ld cannot be killed" : "process %ld stayed blocked in the kernel",
			  ended->stuck ? ended->stuck : ended->ended.blocked);

	gpus_note_stuck(holding->grant.devices,
			(struct process){ .pid = (pid_t)ended->stuck, .start_ticks = ended->stuck_start });
	if (holding->grant.kind == DEVICE_CPU)
		run_say(holding->run, "%s: %s", slot->place.name, problem);
	else
		holding_fail(holding, holding->grant.devices, problem);
}

static void on_message(void *owner, const struct message *message)
{
	struct slot *slot = owner;
	struct holding *holding = slot->holding;

	if (message->type == MESSAGE_HELLO) {
		hear_hello(slot, message);
	} else if (message->type == MESSAGE_FIT) {
		slot->state = slot_step(slot->state, SLOT_WORKER_FIT, NULL).next;
		apply(holding, HOLDING_GRANTED, NULL);
	} else if (message->type == MESSAGE_UNFIT) {
		hear_unfit(holding, str_or(message->text, "?"));
	} else if (message->type == MESSAGE_FAULT) {
		hear_fault(slot, str_or(message->text, "?"));
	} else if (message->type == MESSAGE_COMMAND_DONE && holding->check.runner == &slot->place) {
		hear_command(holding, message);
	} else {
		slot_hear(slot, message);
	}
	if (message->type == MESSAGE_ENDED && (message->stuck || message->ended.blocked))
		fence_if_stuck(slot, message);
}

static void on_loss_explained(void *owner, const struct loss *loss)
{
	struct slot *slot = owner;
	struct holding *holding = slot->holding;
	struct slot_step step = slot_step(slot->state, SLOT_LOSS_EXPLAINED, NULL);

	slot->state = step.next;
	if (!(step.actions & SLOT_DO_RECORD_LOSS))
		return;
	slot->place.had_whole_allocation = loss->had_whole_allocation;
	slot_lose(slot, loss->cause);
	gpus_note_stuck(holding->grant.devices, loss->stuck);
	if (loss->stuck.pid && holding->grant.devices)
		holding_fail(holding, holding->grant.devices, "a process of ours cannot be killed");
	if (loss->ends_grant)
		apply(holding, HOLDING_LOST, NULL);
}

static void on_gone(void *owner, const struct remote_end *end)
{
	struct slot *slot = owner;
	struct place *place = &slot->place;
	struct slot_step step = slot_step(slot->state, SLOT_WORKER_GONE, NULL);

	place->remote = NULL;
	slot->state = step.next;
	if (slot->holding->check.runner == place)
		check_forget(&slot->holding->check);
	if (step.actions & SLOT_DO_ASK_DEVICE)
		pool_explain_loss(
			&place->run->pool, place->grant,
			&(struct lost_worker){ place->name, place->host, place->job, step.next == SLOT_CLOSING, end },
			on_loss_explained, slot);
}

void holding_start_worker(struct slot *slot)
{
	static const struct remote_handlers handlers = { on_message, on_gone };
	struct place *place = &slot->place;
	struct run *run = place->run;
	/* Caches are local to each host, and the state folder is not. */
	SCOPED(str) char *caches = place->grant->kind == DEVICE_CLUSTER ? xasprintf("%s/caches", run->temporary)
									: run_artifact(run, "caches");
	SCOPED(order) struct order *order = launch_setup(run_project(run), &run->env, run->temporary, caches);

	order->setup.name = xasprintf("%s-%s", place->name, random_hex(6).hex);
	place->remote = pool_start_worker(&run->pool, place->grant, order, &handlers, slot);
	slot->told_stop_at = INFINITY;
}
