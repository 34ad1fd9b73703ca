#include "daemon/engine/holding.h"

#include <math.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/core/queue.h"
#include "daemon/device/gpus.h"
#include "daemon/device/hive.h"
#include "daemon/device/pool.h"
#include "daemon/engine/discover.h"
#include "daemon/engine/glance.h"
#include "daemon/engine/provenance.h"
#include "daemon/engine/space.h"
#include "daemon/gpu/faults.h"
#include "daemon/gpu/kernlog.h"
#include "daemon/intake/launch.h"
#include "proto/version.h"

enum { MOST_BLIND_STARTS = 5 };

static long resets; /* that the kernel has logged */

static int free_slot_id(const struct run *run, int from)
{
	SLOT_EACH(slot, run)
	if (slot->id == from)
		return free_slot_id(run, from + 1);
	return from;
}

void holding_add_slots(struct holding *holding, int jobs)
{
	struct run *run = holding->run;

	for (int id = 0; holding->jobs < jobs; holding->jobs++) {
		struct slot *slot = xcalloc(1, sizeof *slot);

		*slot = (struct slot){ .holding = holding,
				       .place = { run, &holding->grant,
						  holding->grant.kind == DEVICE_CPU ? NULL : &holding->unsettled,
						  .whole_window = window_whole_length(
							  &run->window, &run->settings.schedule, wall_now()) },
				       .id = id = free_slot_id(run, id + 1),
				       .number = holding->jobs,
				       .piece = NO_PIECE,
				       .claimed_at = mono_now(),
				       .activity = ACTIVITY_IDLE,
				       .activity_since = mono_now() };
		snprintf(slot->place.name, sizeof slot->place.name, "%s.%d", holding->grant.name, slot->number);
		slot_need_check(slot, CHECK_BEFORE_USE);
		LIST_APPEND(holding->slots, slot);
		loop_poke();
	}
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
				     .check.adds_tensors = true,
				     .hive = hive_of(grant.devices),
				     .last_fault_heard = host_last_fault() };
	LIST_APPEND(run->holdings, holding);
	holding_add_slots(holding, grant.is_probe ? 1 : run->settings.jobs);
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
		unsettled_settle(&holding->unsettled, SETTLE_ALL, GPU_UNCHECKED);
		holding_free(holding);
	}
}

void holding_fail(struct holding *holding, struct sickness sickness)
{
	struct pool *pool = &holding->run->pool;

	if (!(apply(holding, HOLDING_SICKENED, NULL) & HOLDING_DO_FENCE))
		return;
	if (sickness.devices && pool->history->ever_passed && !holding->grant.is_probe)
		hive_note_fault(sickness.devices, false);
	sickness.host = holding->slots->place.host;
	if (sickness.kind != WRONG_RESULTS) /* that is fenced already */
		pool_fence(pool, holding->grant.kind, &sickness);
	holding->run->pace.blind_starts = 0;
	holding->check_awaits_neighbours = false;
	holding->unsettled.finding = sickness.kind == WRONG_RESULTS ? GPU_UNSOUND : GPU_FAILED;
	unsettled_settle(&holding->unsettled, SETTLE_ALL, holding->unsettled.finding);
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

static void pass_check(struct holding *holding, double began)
{
	apply(holding, HOLDING_CHECK_PASSED, NULL);
	if (pool_note_pass(&holding->run->pool, holding->slots->place.host))
		run_edit(run_root(holding->run));
	hive_note_pass(holding->grant.devices, began);
	holding->check_awaits_neighbours = holding->state != HOLDING_FAILED;
	holding->check_passed_at = mono_now();
}

void holding_conclude_check(struct holding *holding)
{
	holding->check_awaits_neighbours = false;
	unsettled_settle(&holding->unsettled, SETTLE_COVERED, GPU_HEALTHY);
	holding->failed_since = 0;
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
		pass_check(holding, result.began);
	else if (result.progress == CHECK_FAILED)
		holding_fail(holding, (struct sickness){ FAILED_CHECK, result.sick, .problem = result.problem });
}

static void hear_hello(struct slot *slot, const struct message *message)
{
	str_assign(&slot->place.host, message->hello.host);
	str_assign(&slot->place.job, message->hello.job);
	slot->place.run->pace.cores = slot->cores = message->hello.cores;
	slot->memory = message->memory;
	if (!str_equal(message->hello.version, CAMPAIGN_VERSION))
		run_halt(slot->place.run, REASON_PREFLIGHT_FAILED,
			 "%s runs campaignd %s, not " CAMPAIGN_VERSION
			 ": restart the daemon with 'campaign daemon stop', then resume",
			 slot->place.host, str_or(message->hello.version, "?"));
}

static void hear_unfit(struct holding *holding, const char *problem)
{
	provenance_suspect(holding->run);
	if (holding->grant.kind == DEVICE_CLUSTER)
		holding_fail(holding, (struct sickness){ LOST_OR_HELD, .problem = problem });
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

/*
 * Every worker on the host reads each reset from the kernel's log, some of them seconds later. Where that log cannot be
 * read, the line is the runtime's, and comes only from the workers whose tests the reset has ended.
 */
static void hear_reset(struct slot *witness, const char *line)
{
	device_set named = *kernlog_bus_in(line) ? hive_named_in(line) : witness->holding->grant.devices;

	if (witness->holding->grant.kind == DEVICE_CLUSTER) {
		slot_suffer_fault(witness, GPU_UNSOUND);
		hear_fault(witness, line);
	} else if (runtime_line_is_reset(line)) {
		hive_note_fault(named, false);
		hear_fault(witness, line);
	} else if (++witness->resets_heard > resets) {
		resets++;
		hive_note_fault(named, false);
		GPU_EACH(entry, named)
			gpu_record_fault(entry, line);
		run_say(witness->place.run, "%s: %s", witness->place.name, line);
	}
}

/* Its tests would skip their way to green. */
static void hear_start(struct slot *slot, const struct message *message)
{
	struct run *run = slot->place.run;
	bool is_explained = slot->need != CHECK_NOT_NEEDED;

	if (!message->sees_no_gpu) {
		run->pace.blind_starts = 0;
		return;
	}
	run_say(run, "%s: torch saw no GPU, so that process runs nothing", slot->place.name);
	discover_abandon(&slot->place);
	slot_suffer_fault(slot, GPU_UNSOUND);
	if (is_explained)
		return;
	if (slot->holding->grant.devices)
		hive_note_fault(0, false);
	if (++run->pace.blind_starts >= MOST_BLIND_STARTS) {
		run->pace.blind_starts = 0;
		run_halt(run, REASON_PREFLIGHT_FAILED,
			 "the GPU passes its check, but the tests' torch does not see it: "
			 "look at the build, the conftests and 'campaign doctor', then resume");
	}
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
		holding_fail(holding, (struct sickness){ LOST_OR_HELD, holding->grant.devices, .problem = problem });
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
	} else if (message->type == MESSAGE_SEEN) {
		glance_hear(slot, message);
	} else if (message->type == MESSAGE_UNFIT) {
		hear_unfit(holding, str_or(message->text, "?"));
	} else if (message->type == MESSAGE_STALE) {
		provenance_suspect(holding->run);
		apply(holding, HOLDING_LOST, NULL);
	} else if (message->type == MESSAGE_REWRITTEN && message->text) {
		provenance_note_rewrite(holding->run, message->text);
	} else if (message->type == MESSAGE_FAULT) {
		(message->is_reset ? hear_reset : hear_fault)(slot, str_or(message->text, "?"));
	} else if (message->type == MESSAGE_COMMAND_DONE && holding->check.runner == &slot->place) {
		hear_command(holding, message);
	} else {
		slot_hear(slot, message);
	}
	if (message->type == MESSAGE_READY || message->type == MESSAGE_COLLECTED)
		hear_start(slot, message);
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
		holding_fail(holding, (struct sickness){ LOST_OR_HELD, holding->grant.devices,
							 .problem = "a process of ours cannot be killed" });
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
	run_describe_records(run, order->setup.job);
	provenance_brief_worker(run, place->grant->kind, &order->setup);
	place->remote = pool_start_worker(&run->pool, place->grant, order, &handlers, slot);
	slot->told_stop_at = INFINITY;
	slot->resets_heard = resets;
}
