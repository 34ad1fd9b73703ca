#include "daemon/engine/allocation.h"

#include "common/clock.h"
#include "common/hash.h"
#include "daemon/device/gpus.h"
#include "daemon/device/hive.h"
#include "daemon/engine/discover.h"
#include "daemon/engine/disk_space.h"
#include "daemon/engine/env_check.h"
#include "daemon/engine/inspect_slot.h"
#include "daemon/engine/run_private.h"
#include "daemon/gpu/faults.h"
#include "daemon/gpu/kernlog.h"
#include "daemon/intake/launch.h"
#include "proto/version.h"

static long resets; /* the number of resets that we have read in the kernel's log */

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

	for (; allocation->jobs < jobs; allocation->jobs++) {
		struct slot *slot = xcalloc(1, sizeof *slot);

		*slot = (struct slot){
			.allocation = allocation,
			.context = { .run = run,
				     .grant = &allocation->grant,
				     .gpu = allocation->grant.kind == DEVICE_CPU ? NULL : &allocation->gpu,
				     .whole_window =
					     window_whole_length(&run->window, &run->settings.schedule, wall_now()) },
			.id = free_slot_id(run, 1),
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

static enum allocation_state first_state(const struct grant *grant)
{
	if (grant->is_probe)
		return ALLOCATION_PROBING;
	if (grant->is_remote)
		return ALLOCATION_PENDING;
	return grant->devices ? ALLOCATION_PROVING : ALLOCATION_WORKING;
}

void allocation_take(struct run *run, struct grant grant)
{
	struct allocation *allocation = xcalloc(1, sizeof *allocation);

	*allocation = (struct allocation){ .run = run,
					   .grant = grant,
					   .state = first_state(&grant),
					   .check.adds_tensors = true,
					   .hive = hive_of(grant.devices),
					   .last_fault_seen = host_last_fault() };
	LIST_APPEND(run->allocations, allocation);
	allocation_add_slots(allocation, grant.is_probe ? 1 : run->settings.jobs);
}

void allocation_free(struct allocation *allocation)
{
	LIST_EACH(slot, allocation->slots)
		slot_free(slot);
	check_clear(&allocation->check);
	verdict_discard(allocation->gpu.pending.first);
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

void allocation_watch(struct allocation *allocation, enum gpu_event event)
{
	verdict_settle(judge_gpu_step(&allocation->gpu, event, (struct gpu_facts){ .now = mono_now() }).released);
}

/* The cause that attempts get if they are interrupted because this event ends their allocation. */
static enum cause cause_of_leaving(const struct run *run, enum allocation_event event)
{
	if (event == ALLOCATION_TICK)
		return run->step.cause ? run->step.cause : CAUSE_PAUSE;
	return event == ALLOCATION_LOST ? CAUSE_WORKER_LOST : CAUSE_GPU_UNHEALTHY;
}

/* Steps the machine and returns its actions. Fencing and releasing are left to the caller. */
static unsigned apply(struct allocation *allocation, enum allocation_event event, const struct allocation_facts *facts)
{
	struct allocation_step step = allocation_step(allocation->state, event, facts);

	if (step.next != allocation->state && allocation_release(step.next) != RELEASE_NEVER)
		LIST_EACH(slot, allocation->slots)
			slot->context.leaving_for = cause_of_leaving(allocation->run, event);
	allocation->state = step.next;
	if (step.actions & ALLOCATION_DO_UNFENCE) {
		GPU_EACH(entry, allocation->grant.devices) {
			gpu_unfence(entry);
			run_log(allocation->run, "%s is healthy again", gpu_label(entry).text);
		}
	}
	/* When a GPU has run out of work, its last check also uses the campaign's own torch. */
	if ((step.actions & ALLOCATION_DO_FINAL_CHECK) && check_can_add_tensors(allocation->run)) {
		allocation->check.adds_tensors = true;
		slot_need_check(allocation->slots, CHECK_OWED);
	}
	return step.actions;
}

void allocation_tick(struct allocation *allocation, const struct allocation_facts *facts)
{
	if (apply(allocation, ALLOCATION_TICK, facts) & ALLOCATION_DO_RELEASE) {
		allocation_watch(allocation, WATCH_GIVEN_UP);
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
	if (device_fault.kind != WRONG_RESULTS) /* domains_fence has fenced that kind already. */
		pool_fence(pool, allocation->grant.kind, &device_fault);
	allocation->run->blind_starts = 0;
	allocation_watch(allocation, device_fault.kind == WRONG_RESULTS ? WATCH_WRONG_RESULTS : WATCH_GPU_FAILED);
	LIST_EACH(slot, allocation->slots)
		discover_abandon(&slot->context);
	loop_poke();
}

void allocation_begin_check(struct slot *runner)
{
	struct allocation *allocation = runner->allocation;

	LIST_EACH(slot, allocation->slots)
		slot->need_is_covered = true;
	allocation_watch(allocation, WATCH_CHECK_BEGAN);
	check_begin(&allocation->check, &runner->context);
}

static void pass_check(struct allocation *allocation, double began)
{
	apply(allocation, ALLOCATION_CHECK_PASSED, NULL);
	if (pool_note_pass(&allocation->run->pool, allocation->slots->context.host))
		run_edit(run_root(allocation->run));
	hive_note_pass(allocation->grant.devices, began);
	allocation_watch(allocation, WATCH_CHECK_PASSED);
}

static void on_command_done(struct allocation *allocation, const struct message *done)
{
	struct check_result result = check_handle_result(&allocation->check, done);

	if (result.progress == CHECK_PASSED)
		pass_check(allocation, result.began);
	else if (result.progress == CHECK_FAILED)
		allocation_fail(allocation, (struct device_fault){ .kind = FAILED_CHECK,
								   .devices = result.failed_gpu,
								   .problem = result.problem });
}

static void on_hello(struct slot *slot, const struct message *message)
{
	str_assign(&slot->context.host, message->hello.host);
	str_assign(&slot->context.job, message->hello.job);
	slot->context.run->cores = slot->cores = message->hello.cores;
	slot->memory = message->memory;
	if (!str_equal(message->hello.version, CAMPAIGN_VERSION))
		run_halt(slot->context.run, REASON_PREFLIGHT_FAILED,
			 "%s runs campaignd %s, not " CAMPAIGN_VERSION
			 ": restart the daemon with 'campaign daemon stop', then resume",
			 slot->context.host, str_or(message->hello.version, "?"));
}

static void on_unfit(struct allocation *allocation, const char *problem)
{
	env_check_request_now(allocation->run);
	if (allocation->grant.is_remote)
		allocation_fail(allocation, (struct device_fault){ .kind = LOST_OR_HELD, .problem = problem });
	else if (str_ends(problem, "No space left on device"))
		disk_space_note_failure(allocation->run, true);
	else
		run_halt(allocation->run, REASON_PREFLIGHT_FAILED, "%s; fix that, then resume", problem);
	apply(allocation, ALLOCATION_LOST, NULL);
}

/* The spares are dropped, because their GPU contexts may have been harmed even if the next check passes. */
static void on_fault(struct slot *slot, const char *line)
{
	LIST_EACH(other, slot->allocation->slots) {
		slot_drop_spares(other);
		if (other->current)
			other->current->history.saw_fault = true;
	}
	GPU_EACH(entry, slot->allocation->grant.devices)
		gpu_record_fault(entry, line);
	run_log(slot->context.run, "%s: %s", slot->context.name, line);
}

/*
 * Every worker on the host reads each reset from the kernel's log, some of them seconds later. Where that log cannot be
 * read, the line is the runtime's, and comes only from the workers whose tests the reset has ended.
 */
static void on_reset(struct slot *slot, const char *line)
{
	device_set named = *kernlog_bus_in(line) ? hive_named_in(line) : slot->allocation->grant.devices;

	if (slot->allocation->grant.is_remote) {
		slot_handle_fault(slot, GPU_UNSOUND);
		on_fault(slot, line);
	} else if (runtime_line_is_reset(line)) {
		hive_note_fault(named, false);
		on_fault(slot, line);
	} else if (++slot->resets_seen > resets) {
		resets++;
		hive_note_fault(named, false);
		GPU_EACH(entry, named)
			gpu_record_fault(entry, line);
		run_log(slot->context.run, "%s: %s", slot->context.name, line);
	}
}

/* A process has finished its imports, and says whether its torch sees a GPU. */
static void on_imported(struct slot *slot, const struct message *message)
{
	struct run *run = slot->context.run;
	unsigned actions =
		judge_process_start(&run->blind_starts, message->sees_no_gpu, slot->need != CHECK_NOT_NEEDED);

	if (actions & JUDGE_DO_DISCARD_PROCESS) {
		run_log(run, "%s: torch saw no GPU, so that test process was stopped unused", slot->context.name);
		discover_abandon(&slot->context);
		slot_handle_fault(slot, GPU_UNSOUND);
	}
	if ((actions & JUDGE_DO_NOTE_HOST_FAULT) && slot->allocation->grant.devices)
		hive_note_fault(0, false);
	if (actions & JUDGE_DO_HALT)
		run_halt(run, REASON_PREFLIGHT_FAILED,
			 "the GPU passes its check, but the tests' torch does not see it: "
			 "look at the build, the conftests and 'campaign doctor', then resume");
}

static void fail_as_held(struct allocation *allocation, const char *problem)
{
	allocation_fail(allocation, (struct device_fault){ .kind = LOST_OR_HELD,
							   .devices = allocation->grant.devices,
							   .problem = problem });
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
		run_log(allocation->run, "%s: %s", slot->context.name, problem);
	else
		fail_as_held(allocation, problem);
}

static void on_message(void *owner, const struct message *message)
{
	struct slot *slot = owner;
	struct allocation *allocation = slot->allocation;

	if (message->type == MESSAGE_HELLO) {
		on_hello(slot, message);
	} else if (message->type == MESSAGE_FIT) {
		slot->state = slot_step(slot->state, SLOT_WORKER_FIT, NULL).next;
		apply(allocation, ALLOCATION_GRANTED, NULL);
	} else if (message->type == MESSAGE_INSPECTED) {
		inspection_take_answer(slot, message);
	} else if (message->type == MESSAGE_UNFIT) {
		on_unfit(allocation, str_or(message->text, "?"));
	} else if (message->type == MESSAGE_STALE) {
		env_check_request_now(allocation->run);
		apply(allocation, ALLOCATION_LOST, NULL);
	} else if (message->type == MESSAGE_REWRITTEN && message->text) {
		env_check_note_rewrite(allocation->run, message->text);
	} else if (message->type == MESSAGE_FAULT && message->is_reset) {
		on_reset(slot, str_or(message->text, "?"));
	} else if (message->type == MESSAGE_FAULT) {
		on_fault(slot, str_or(message->text, "?"));
	} else if (message->type == MESSAGE_COMMAND_DONE && allocation->check.runner == &slot->context) {
		on_command_done(allocation, message);
	} else {
		slot_handle_message(slot, message);
	}
	if (message->type == MESSAGE_READY || message->type == MESSAGE_COLLECTED)
		on_imported(slot, message);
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
		fail_as_held(allocation, "a test process cannot be killed");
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
		check_clear(&slot->allocation->check);
	if (step.actions & SLOT_DO_ASK_DEVICE)
		pool_explain_loss(&context->run->pool, context->grant,
				  &(struct lost_worker){ .slot = context->name,
							 .host = context->host,
							 .job = context->job,
							 .was_closed = step.next == SLOT_CLOSING,
							 .width = context->grant->width,
							 .end = end },
				  on_loss_explained, slot);
}

void allocation_start_worker(struct slot *slot)
{
	static const struct remote_handlers handlers = { on_message, on_gone };
	struct slot_context *context = &slot->context;
	struct run *run = context->run;
	/* A cluster's hosts each keep their own caches, and may not see our state folder. */
	SCOPED(str) char *caches =
		context->grant->is_remote ? xasprintf("%s/caches", run->temporary) : run_artifact(run, "caches");
	SCOPED(order) struct order *order =
		launch_setup(&(struct launch){ .project = run_project(run),
					       .variation = &run->plan.variation,
					       .gpus = run_root(run)->record.placement.wanted,
					       .temporary = run->temporary,
					       .caches = caches });
	cJSON *records = json_object_at(order->setup.job, "records");
	SCOPED(str) char *folder = run_records_folder(run);

	json_set_str(records, "folder", folder);
	json_set_int(records, "run", run->scope.run);
	json_set_bool(records, "counts", run->counts); /* Only then may its processes write the project's reports. */
	order->setup.name = xasprintf("%s-%s", context->name, random_hex(6).hex);
	env_check_set_up_worker(run, context->grant->kind, &order->setup);
	context->remote = pool_start_worker(&run->pool, context->grant, order, &handlers, slot);
	slot->sent_stop_at = INFINITY;
	slot->resets_seen = resets;
}
