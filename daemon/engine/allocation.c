#include "daemon/engine/allocation.h"

#include <math.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/core/queue.h"
#include "daemon/device/gpus.h"
#include "daemon/device/hive.h"
#include "daemon/device/pool.h"
#include "daemon/engine/discover.h"
#include "daemon/engine/disk_space.h"
#include "daemon/engine/env_check.h"
#include "daemon/engine/inspect_slot.h"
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

void allocation_add_slots(struct allocation *allocation, int jobs)
{
	struct run *run = allocation->run;

	for (int id = 0; allocation->jobs < jobs; allocation->jobs++) {
		struct slot *slot = xcalloc(1, sizeof *slot);

		*slot = (struct slot){
			.allocation = allocation,
			.context = { .run = run,
				     .grant = &allocation->grant,
				     .pending = allocation->grant.kind == DEVICE_CPU ? NULL : &allocation->pending,
				     .whole_window =
					     window_whole_length(&run->window, &run->settings.schedule, wall_now()) },
			.id = id = free_slot_id(run, id + 1),
			.number = allocation->jobs,
			.piece = NO_PIECE,
			.claimed_at = mono_now(),
			.activity = ACTIVITY_IDLE,
			.activity_since = mono_now()
		};
		snprintf(slot->context.name, sizeof slot->context.name, "%s.%d", allocation->grant.name, slot->number);
		slot_need_check(slot, CHECK_BEFORE_USE);
		LIST_APPEND(allocation->slots, slot);
		loop_poke();
	}
}

void allocation_take(struct run *run, struct grant grant)
{
	static const enum allocation_state first[] = { [DEVICE_CPU] = ALLOCATION_WORKING,
						       [DEVICE_GPU] = ALLOCATION_PROVING,
						       [DEVICE_CLUSTER] = ALLOCATION_PENDING };
	struct allocation *allocation = xcalloc(1, sizeof *allocation);

	*allocation = (struct allocation){ .next = NULL,
					   .run = run,
					   .grant = grant,
					   .state = grant.is_probe ? ALLOCATION_PROBING : first[grant.kind],
					   .check.adds_tensors = true,
					   .hive = hive_of(grant.devices),
					   .last_fault_heard = host_last_fault() };
	LIST_APPEND(run->allocations, allocation);
	allocation_add_slots(allocation, grant.is_probe ? 1 : run->settings.jobs);
}

void allocation_free(struct allocation *allocation)
{
	LIST_EACH(slot, allocation->slots)
		slot_free(slot);
	check_forget(&allocation->check);
	pending_attempts_drop(&allocation->pending);
	pool_release(&allocation->run->pool, &allocation->grant);
	LIST_UNLINK(allocation->run->allocations, allocation);
	free(allocation);
	loop_poke();
}

bool allocations_are_working(const struct run *run)
{
	LIST_EACH(allocation, run->allocations)
		if (allocation_is_working(allocation->state))
			return true;
	return false;
}

/* Returns the actions, of which it has done only those that need nothing more to go on. */
static unsigned apply(struct allocation *allocation, enum allocation_event event, const struct allocation_facts *facts)
{
	struct allocation_step step = allocation_step(allocation->state, event, facts);
	enum cause for_run = allocation->run->standing.cause ? allocation->run->standing.cause : CAUSE_PAUSE;

	if (step.next != allocation->state && allocation_release(step.next) != RELEASE_NEVER)
		LIST_EACH(slot, allocation->slots)
			slot->context.leaving_for = event == ALLOCATION_TICK   ? for_run
						    : event == ALLOCATION_LOST ? CAUSE_WORKER_LOST
									       : CAUSE_GPU_UNHEALTHY;
	allocation->state = step.next;
	GPU_EACH(entry, step.actions & ALLOCATION_DO_UNFENCE ? allocation->grant.devices : 0) {
		gpu_unfence(entry);
		run_say(allocation->run, "%s is healthy again", gpu_label(entry).text);
	}
	/* The last word on a GPU that ran out of work is the campaign's own torch's. */
	if ((step.actions & ALLOCATION_DO_FINAL_CHECK) && check_can_add_tensors(allocation->run)) {
		allocation->check.adds_tensors = true;
		slot_need_check(allocation->slots, CHECK_OWED);
	}
	return step.actions;
}

void allocation_tick(struct allocation *allocation, const struct allocation_facts *facts)
{
	if (apply(allocation, ALLOCATION_TICK, facts) & ALLOCATION_DO_RELEASE) {
		pending_attempts_settle(&allocation->pending, SETTLE_ALL, GPU_UNCHECKED);
		allocation_free(allocation);
	}
}

void allocation_fail(struct allocation *allocation, struct device_fault device_fault)
{
	struct pool *pool = &allocation->run->pool;

	if (!(apply(allocation, ALLOCATION_FAULTED, NULL) & ALLOCATION_DO_FENCE))
		return;
	if (device_fault.devices && pool->history->ever_passed && !allocation->grant.is_probe)
		hive_note_fault(device_fault.devices, false);
	device_fault.host = allocation->slots->context.host;
	if (device_fault.kind != WRONG_RESULTS) /* that is fenced already */
		pool_fence(pool, allocation->grant.kind, &device_fault);
	allocation->run->pace.blind_starts = 0;
	allocation->check_awaits_neighbours = false;
	allocation->pending.finding = device_fault.kind == WRONG_RESULTS ? GPU_UNSOUND : GPU_FAILED;
	pending_attempts_settle(&allocation->pending, SETTLE_ALL, allocation->pending.finding);
	LIST_EACH(slot, allocation->slots)
		discover_abandon(&slot->context);
	loop_poke();
}

void allocation_begin_check(struct slot *runner)
{
	struct allocation *allocation = runner->allocation;

	LIST_EACH(slot, allocation->slots)
		slot->need_is_covered = true;
	pending_attempts_cover(&allocation->pending);
	check_begin(&allocation->check, &runner->context);
}

static void pass_check(struct allocation *allocation, double began)
{
	apply(allocation, ALLOCATION_CHECK_PASSED, NULL);
	if (pool_note_pass(&allocation->run->pool, allocation->slots->context.host))
		run_edit(run_root(allocation->run));
	hive_note_pass(allocation->grant.devices, began);
	allocation->check_awaits_neighbours = allocation->state != ALLOCATION_FAILED;
	allocation->check_passed_at = mono_now();
}

void allocation_conclude_check(struct allocation *allocation)
{
	allocation->check_awaits_neighbours = false;
	pending_attempts_settle(&allocation->pending, SETTLE_COVERED, GPU_HEALTHY);
	allocation->failed_since = 0;
	LIST_EACH(slot, allocation->slots) {
		if (slot->need_is_covered)
			slot->need = CHECK_NOT_NEEDED;
		if (slot->need_is_covered && slot->current && !slot->context.has_tripped)
			batch_apply(slot->current, BATCH_CHECK_PASSED, CAUSE_NONE);
	}
}

static void hear_command(struct allocation *allocation, const struct message *done)
{
	struct check_result result = check_hear(&allocation->check, done);

	if (result.progress == CHECK_PASSED)
		pass_check(allocation, result.began);
	else if (result.progress == CHECK_FAILED)
		allocation_fail(allocation, (struct device_fault){ .kind = FAILED_CHECK,
								   .devices = result.sick,
								   .problem = result.problem });
}

static void hear_hello(struct slot *slot, const struct message *message)
{
	str_assign(&slot->context.host, message->hello.host);
	str_assign(&slot->context.job, message->hello.job);
	slot->context.run->pace.cores = slot->cores = message->hello.cores;
	slot->memory = message->memory;
	if (!str_equal(message->hello.version, CAMPAIGN_VERSION))
		run_halt(slot->context.run, REASON_PREFLIGHT_FAILED,
			 "%s runs campaignd %s, not " CAMPAIGN_VERSION
			 ": restart the daemon with 'campaign daemon stop', then resume",
			 slot->context.host, str_or(message->hello.version, "?"));
}

static void hear_unfit(struct allocation *allocation, const char *problem)
{
	env_check_suspect(allocation->run);
	if (allocation->grant.kind == DEVICE_CLUSTER)
		allocation_fail(allocation, (struct device_fault){ .kind = LOST_OR_HELD, .problem = problem });
	else if (str_ends(problem, "No space left on device"))
		disk_space_doubt(allocation->run, true);
	else
		run_halt(allocation->run, REASON_PREFLIGHT_FAILED, "%s; mend that, then resume", problem);
	apply(allocation, ALLOCATION_LOST, NULL);
}

/* A spare's context may have been caught in the fault or the reset, even if the next check passes. */
static void hear_fault(struct slot *witness, const char *line)
{
	LIST_EACH(slot, witness->allocation->slots) {
		slot_drop_spares(slot);
		if (slot->current)
			slot->current->saw_fault = true;
	}
	GPU_EACH(entry, witness->allocation->grant.devices)
		gpu_record_fault(entry, line);
	run_say(witness->context.run, "%s: %s", witness->context.name, line);
}

/*
 * Every worker on the host reads each reset from the kernel's log, some of them seconds later. Where that log cannot be
 * read, the line is the runtime's, and comes only from the workers whose tests the reset has ended.
 */
static void hear_reset(struct slot *witness, const char *line)
{
	device_set named = *kernlog_bus_in(line) ? hive_named_in(line) : witness->allocation->grant.devices;

	if (witness->allocation->grant.kind == DEVICE_CLUSTER) {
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
		run_say(witness->context.run, "%s: %s", witness->context.name, line);
	}
}

/* Its tests would skip their way to green. */
static void hear_start(struct slot *slot, const struct message *message)
{
	struct run *run = slot->context.run;
	bool is_explained = slot->need != CHECK_NOT_NEEDED;

	if (!message->sees_no_gpu) {
		run->pace.blind_starts = 0;
		return;
	}
	run_say(run, "%s: torch saw no GPU, so that process runs nothing", slot->context.name);
	discover_abandon(&slot->context);
	slot_suffer_fault(slot, GPU_UNSOUND);
	if (is_explained)
		return;
	if (slot->allocation->grant.devices)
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
	struct allocation *allocation = slot->allocation;
	SCOPED(str) char *problem =
		xasprintf(ended->stuck ? "process %ld cannot be killed" : "process %ld stayed blocked in the kernel",
			  ended->stuck ? ended->stuck : ended->ended.blocked);

	gpus_note_stuck(allocation->grant.devices,
			(struct process){ .pid = (pid_t)ended->stuck, .start_ticks = ended->stuck_start });
	if (allocation->grant.kind == DEVICE_CPU)
		run_say(allocation->run, "%s: %s", slot->context.name, problem);
	else
		allocation_fail(allocation, (struct device_fault){ .kind = LOST_OR_HELD,
								   .devices = allocation->grant.devices,
								   .problem = problem });
}

static void on_message(void *owner, const struct message *message)
{
	struct slot *slot = owner;
	struct allocation *allocation = slot->allocation;

	if (message->type == MESSAGE_HELLO) {
		hear_hello(slot, message);
	} else if (message->type == MESSAGE_FIT) {
		slot->state = slot_step(slot->state, SLOT_WORKER_FIT, NULL).next;
		apply(allocation, ALLOCATION_GRANTED, NULL);
	} else if (message->type == MESSAGE_SEEN) {
		inspection_hear(slot, message);
	} else if (message->type == MESSAGE_UNFIT) {
		hear_unfit(allocation, str_or(message->text, "?"));
	} else if (message->type == MESSAGE_STALE) {
		env_check_suspect(allocation->run);
		apply(allocation, ALLOCATION_LOST, NULL);
	} else if (message->type == MESSAGE_REWRITTEN && message->text) {
		env_check_note_rewrite(allocation->run, message->text);
	} else if (message->type == MESSAGE_FAULT) {
		(message->is_reset ? hear_reset : hear_fault)(slot, str_or(message->text, "?"));
	} else if (message->type == MESSAGE_COMMAND_DONE && allocation->check.runner == &slot->context) {
		hear_command(allocation, message);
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
	struct allocation *allocation = slot->allocation;
	struct slot_step step = slot_step(slot->state, SLOT_LOSS_EXPLAINED, NULL);

	slot->state = step.next;
	if (!(step.actions & SLOT_DO_RECORD_LOSS))
		return;
	slot->context.had_whole_allocation = loss->had_whole_allocation;
	slot_lose(slot, loss->cause);
	gpus_note_stuck(allocation->grant.devices, loss->stuck);
	if (loss->stuck.pid && allocation->grant.devices)
		allocation_fail(allocation, (struct device_fault){ .kind = LOST_OR_HELD,
								   .devices = allocation->grant.devices,
								   .problem = "a process of ours cannot be killed" });
	if (loss->ends_grant)
		apply(allocation, ALLOCATION_LOST, NULL);
}

static void on_gone(void *owner, const struct remote_end *end)
{
	struct slot *slot = owner;
	struct slot_context *context = &slot->context;
	struct slot_step step = slot_step(slot->state, SLOT_WORKER_GONE, NULL);

	context->remote = NULL;
	slot->state = step.next;
	if (slot->allocation->check.runner == context)
		check_forget(&slot->allocation->check);
	if (step.actions & SLOT_DO_ASK_DEVICE)
		pool_explain_loss(&context->run->pool, context->grant,
				  &(struct lost_worker){ .slot = context->name,
							 .host = context->host,
							 .job = context->job,
							 .was_closed = step.next == SLOT_CLOSING,
							 .end = end },
				  on_loss_explained, slot);
}

void allocation_start_worker(struct slot *slot)
{
	static const struct remote_handlers handlers = { on_message, on_gone };
	struct slot_context *context = &slot->context;
	struct run *run = context->run;
	/* Caches are local to each host, and the state folder is not. */
	SCOPED(str) char *caches = context->grant->kind == DEVICE_CLUSTER ? xasprintf("%s/caches", run->temporary)
									  : run_artifact(run, "caches");
	SCOPED(order) struct order *order = launch_setup(run_project(run), &run->env, run->temporary, caches);

	order->setup.name = xasprintf("%s-%s", context->name, random_hex(6).hex);
	run_describe_records(run, order->setup.job);
	env_check_brief_worker(run, context->grant->kind, &order->setup);
	context->remote = pool_start_worker(&run->pool, context->grant, order, &handlers, slot);
	slot->told_stop_at = INFINITY;
	slot->resets_heard = resets;
}
