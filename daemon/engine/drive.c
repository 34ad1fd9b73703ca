#include "daemon/engine/drive.h"

#include "common/clock.h"
#include "daemon/core/demand.h"
#include "daemon/device/peer_requests.h"
#include "daemon/engine/discover.h"
#include "daemon/engine/disk_space.h"
#include "daemon/engine/dispatch.h"
#include "daemon/engine/env_check.h"
#include "daemon/engine/failure_domain.h"
#include "daemon/engine/neighbours.h"
#include "daemon/engine/run_private.h"
#include "daemon/engine/shared_gpu.h"
#include "daemon/engine/spare.h"
#include "daemon/engine/widths.h"

/* Where the runner has one process, the last must be gone first: it may hold the suite's ports or clear its folders. */
static bool awaits_an_exit(const struct slot *slot)
{
	if (!slot->context.run->settings.has_one_process)
		return false;
	LIST_EACH(batch, slot->batches)
		if (batch->state == BATCH_EXITING || batch->state == BATCH_KILLED)
			return true;
	return false;
}

static struct slot_facts facts_of_slot(const struct slot *slot, bool yields)
{
	const struct allocation *allocation = slot->allocation;
	const struct run *run = allocation->run;
	const struct slot *exclusive = dispatch_exclusive(allocation);

	return (struct slot_facts){
		.release = allocation_release(allocation->state),
		.may_start_worker = mono_now() >= run->pool.next_worker_at,
		.is_busy = (slot->current && slot->current->state != BATCH_AWAITING_CHECK) || awaits_an_exit(slot),
		.has_processes = slot->batches,
		.need = slot->need,
		.check_is_running = allocation->check.runner || allocation->gpu.awaits_neighbours,
		.check_is_ours = allocation->check.runner == &slot->context,
		.held_back = yields || (exclusive && exclusive != slot) || check_is_failing(&allocation->check) ||
			     (!allocation->grant.is_probe &&
			      (env_check_is_pending(run) || disk_space_awaits_measurement(run))),
		.has_work = run->work,
		.may_discover =
			(run->phase == RUN_UNDISCOVERED && allocation->grant.width == widths_of_discovery(run)) ||
			discover_is_in(&slot->context),
	};
}

static void send_closing_time(struct slot *slot)
{
	const struct run *run = slot->context.run;
	struct stop stop = window_first_stop(&run->window, run->cutoff.limit.stop);

	if (slot->context.remote && slot->sent_stop_at != stop.at)
		remote_send(slot->context.remote,
			    &(struct order){
				    .type = ORDER_WINDOW,
				    .window = { .closes = stop.at, .kill_at = stop.kill_at, .cause = stop.cause } });
	slot->sent_stop_at = stop.at;
}

/* Adds the time since the last cycle to the total of what the slot was doing, for the run's report. */
static void record_time(struct slot *slot)
{
	const struct batch *batch = slot->current;
	struct run *run = slot->context.run;
	double now = mono_now();

	if (allocation_is_working(slot->allocation->state) && slot->state != SLOT_CLOSED && !slot_is_surplus(slot))
		run_root(run)->record.slot_seconds[slot->activity] += now - slot->activity_since;
	slot->activity_since = now;
	if (slot->state == SLOT_CHECKING || (slot->state == SLOT_IDLE && slot->need && slot->allocation->check.runner))
		slot->activity = ACTIVITY_CHECKS;
	else if (batch && batch->state > BATCH_STARTING)
		slot->activity = ACTIVITY_TESTS;
	else
		slot->activity = batch || !slot_is_ready(slot->state) || !run->work ? ACTIVITY_STARTUP : ACTIVITY_IDLE;
}

static void act(struct slot *slot, unsigned actions)
{
	SCOPED(collect_request) struct collect_request pass = { 0 };

	if (actions & SLOT_DO_START_WORKER)
		allocation_start_worker(slot);
	send_closing_time(slot);
	if (actions & SLOT_DO_CHECK)
		allocation_begin_check(slot);
	if ((actions & SLOT_DO_DISCOVER) && discover_next(&slot->context, &pass))
		slot_start(slot, BATCH_DISCOVERING, (struct job){ .discovery = &pass });
	if (actions & SLOT_DO_BATCH)
		dispatch_batch(slot);
	if ((actions & (SLOT_DO_DISCOVER | SLOT_DO_BATCH)) && slot->current)
		slot->state = slot_step(slot->state, SLOT_OCCUPIED, NULL).next;
	if (actions & SLOT_DO_CLOSE) {
		slot_vacate(slot);
		if (slot->context.remote)
			remote_close(slot->context.remote);
		loop_poke();
	}
}

static void drive_slot(struct slot *slot, bool yields)
{
	struct run *run = slot->context.run;
	enum release release = allocation_release(slot->allocation->state);

	if (slot->context.has_tripped)
		slot_handle_trip(slot);
	if (release != RELEASE_NEVER || yields)
		LIST_EACH(batch, slot->batches)
			batch_apply(batch, release == RELEASE_NOW ? BATCH_INTERRUPT : BATCH_STOP,
				    slot->context.leaving_for);
	if (slot_is_surplus(slot) && !slot->current)
		slot_vacate(slot);
	struct slot_facts facts = facts_of_slot(slot, yields);
	struct slot_step step = slot_step(slot->state, SLOT_TICK, &facts);

	slot->state = step.next;
	act(slot, step.actions);
	if (slot->state == SLOT_NO_WORKER)
		loop_wake_in(run->pool.next_worker_at - mono_now());
	if (slot->current && slot_is_ready(slot->state) && !check_is_failing(&slot->allocation->check))
		batch_feed(slot->current, run->window.stop_at - wall_now());
	if (release == RELEASE_NEVER && slot_is_ready(slot->state) && !slot->need && !facts.held_back &&
	    !dispatch_exclusive(slot->allocation))
		spares_adjust(slot);
	record_time(slot);
}

/* An exclusion was taken back, so the work lacks tests. The run gives up its devices, and load.c reads it again. */
static bool must_reload(const struct run *run)
{
	return run->record.readmits && run->work;
}

/* `awaited` are the GPUs that the run's next jobs will take, and check for themselves. */
static struct allocation_facts facts_of_allocation(const struct allocation *allocation, device_set awaited)
{
	const struct run *run = allocation->run;
	const struct grant *grant = &allocation->grant;
	struct allocation_facts facts = { .release = run->step.release,
					  .is_needed = allocation->fate != FATE_LEAVES,
					  .is_checking = allocation->check.runner };
	enum release for_borrower = peer_requests_release(&run->pool, grant);
	bool is_handed_on = !facts.release && grant->devices && !(grant->devices & ~awaited);

	facts.release = for_borrower > facts.release ? for_borrower : facts.release;
	if (must_reload(run) && facts.release == RELEASE_NEVER)
		facts.release = RELEASE_AT_BOUNDARY;
	LIST_EACH(slot, allocation->slots)
		facts.has_open_slots |= slot->state != SLOT_CLOSED;
	facts.work_ran_out = (facts.release || !facts.is_needed) && run->work && run_control(run).intent == INTENT_GO &&
			     !is_handed_on && !queue_has_unclaimed(&run->work->queue, grant->width);
	return facts;
}

/* A process that has shared its GPU even once stays marked, since it may have decided then which tests to skip. */
static void mark_shared_gpu(const struct allocation *allocation)
{
	int occupants = 0;

	LIST_EACH(slot, allocation->slots)
		if (slot->batches || allocation->check.runner == &slot->context)
			occupants++;
	if (occupants < 2 || allocation->grant.kind != DEVICE_GPU)
		return;
	LIST_EACH(slot, allocation->slots)
		LIST_EACH(batch, slot->batches)
			batch->history.on_shared_gpu |= !batch->is_alone;
}

static void advance_samples(struct run *run)
{
	SCOPED(mem) long *running = NULL;
	size_t count = 0;

	if (!run->work || !run->work->judge.sample_groups)
		return;
	SLOT_EACH(slot, run)
		if (slot->current)
			*ARRAY_PUSH(running, count) = slot->current->row;
	bool no_sample_will_run = run_control(run).intent == INTENT_CANCEL || run->cutoff.time_is_up;
	struct ended_attempt *released = judge_sample_step(&run->work->judge, running, count, no_sample_will_run);

	if (released)
		loop_poke();
	verdict_settle(released);
}

static void drive_allocation(struct allocation *allocation, device_set awaited)
{
	device_set vanished = pool_vanished_gpus(&allocation->grant);

	if (vanished)
		allocation_fail(allocation, (struct device_fault){ .kind = LOST_OR_HELD,
								   .devices = vanished,
								   .problem = "it has vanished" });
	if (!allocation->grant.is_probe && domains_must_be_left(&allocation->slots->context))
		allocation_fail(allocation, (struct device_fault){ .kind = WRONG_RESULTS });
	neighbours_advance(allocation);
	struct allocation_facts facts = facts_of_allocation(allocation, awaited);

	allocation_tick(allocation, &facts);
	if (!facts.has_open_slots)
		return; /* The tick has freed the allocation. */
	if (allocation_release(allocation->state) == RELEASE_NOW)
		check_cancel(&allocation->check);
	if (allocation->state == ALLOCATION_WORKING && allocation->run->settings.finds_jobs)
		allocation_add_slots(allocation, allocation->run->settings.jobs);
	bool yields_hive = neighbours_must_yield(allocation, neighbours_claimant(allocation));

	LIST_EACH(slot, allocation->slots)
		drive_slot(slot, yields_hive || slot_is_surplus(slot));
	mark_shared_gpu(allocation);
}

static void advance_shared_gpu(struct run *run)
{
	device_set held = 0;
	bool all_work = allocations_are_working(run);

	LIST_EACH(allocation, run->allocations) {
		held |= allocation->grant.devices;
		all_work &= !dispatch_exclusive(allocation);
		/* The pace from before a change of widths says nothing of the pace after it. */
		all_work &= allocation->state == ALLOCATION_WORKING || !widths_are_mixed(run);
	}
	shared_gpu_advance(run, held, all_work);
}

static void update_queue(struct run *run)
{
	struct queue *queue = &run->work->queue;

	queue->retries = run->settings.policy.retries;
	queue->has_several_domains = run_has_several_domains(run);
	/* This stays set while the run has no GPU, or it would take one for a suspect that then has to wait. */
	LIST_EACH(allocation, run->allocations)
		queue->holds_back_suspects |= allocation->hive != allocation->grant.devices;
	struct width_limits limits = widths_limits(run);

	if (limits.most < queue->limits.most && limits.most < queue->widest_given)
		run_log(run, "warning: tests that were to have %d GPUs now get %d", queue->widest_given, limits.most);
	queue_limit_widths(queue, limits);
	run->window.nothing_fits = demand_nothing_fits(queue, run->window.out_of_time);
}

static void acquire(struct run *run, struct reservations *reservations)
{
	bool may_take = reservations && !must_reload(run);
	struct packing_plan plan = may_take ? widths_plan(run, reservations) : (struct packing_plan){ 0 };
	struct slot_demand demand = {
		.wants_more = plan.width, .has_work = run->work, .width = plan.width, .devices = plan.devices
	};

	if (plan.width)
		run->pool.widest_needed = run->work ? run->work->queue.widest_given : plan.width;
	struct grant grant = pool_acquire(&run->pool, demand, allocations_are_working(run), reservations);

	if (grant.kind)
		allocation_take(run, grant);
	if (!reservations)
		return;
	/* Runs of lower priority must leave what this one is about to take: a further device, or its first after
	 * loading. */
	bool takes_more = grant.kind ? !grant.is_probe && widths_plan(run, reservations).width
				     : !run->allocations && (run->phase == RUN_FROZEN || run->phase == RUN_LOADING);

	if (takes_more)
		pool_reserve(&run->pool, reservations);
	reservations->kept_free |= plan.awaited;
}

/* Spares, and the passes of discovery so far, may have imported the code as it was before. Workers no longer notice. */
static void forget_old_code(struct run *run)
{
	SLOT_EACH(slot, run) {
		discover_handle_fault(&slot->context);
		LIST_EACH(batch, slot->batches)
			if (!discover_is_in(&slot->context) || batch != slot->current)
				batch_apply(batch, BATCH_STOP, CAUSE_ENVIRONMENT);
	}
}

void drive_allocations(struct run *run, struct reservations *reservations)
{
	if (env_check_take_new_code(run))
		forget_old_code(run);
	if (run->work)
		update_queue(run);
	advance_shared_gpu(run);
	device_set awaited = run->allocations ? widths_plan(run, reservations).awaited : 0;

	LIST_EACH(allocation, run->allocations)
		drive_allocation(allocation, awaited);
	advance_samples(run);
	for (size_t domain = 0; domain < run->record.domains.count; domain++)
		run->record.domains.items[domain].must_be_left = false;
	acquire(run, reservations);
}
