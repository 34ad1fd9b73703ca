#include "daemon/engine/widths.h"

#include "common/clock.h"
#include "daemon/core/claim.h"
#include "daemon/core/demand.h"
#include "daemon/device/hive.h"
#include "daemon/engine/run_private.h"
#include "daemon/intake/launch.h"

struct width_limits widths_limits(const struct run *run)
{
	return (struct width_limits){ .usual = run->settings.gpus_per_job,
				      .most = (int)fmin(run->record.placement.wanted, MAX_GPUS),
				      .most_after_skip = pool_widest(&run->pool) };
}

int widths_of_discovery(const struct run *run)
{
	return launch_discovery_gpus(&run_root(run)->plan, &run->settings, widths_limits(run).most);
}

bool widths_are_mixed(const struct run *run)
{
	return run->work && __builtin_popcountll(queue_open_widths(&run->work->queue)) > 1;
}

/* A probe runs no tests, and a failed allocation is replaced without waiting for its processes to go. */
static bool is_job(const struct allocation *allocation)
{
	return !allocation->grant.is_probe && allocation->state != ALLOCATION_FAILED;
}

static int count_gpus(const struct run *run)
{
	int gpus = 0;

	LIST_EACH(allocation, run->allocations)
		gpus += is_job(allocation) ? allocation->grant.width : 0;
	return gpus;
}

static bool has_second(const struct allocation *allocation)
{
	LIST_EACH(other, allocation->run->allocations)
		if (other != allocation && is_job(other) && other->grant.width == allocation->grant.width)
			return true;
	return false;
}

bool widths_allow_second(const struct allocation *allocation)
{
	const struct run *run = allocation->run;
	int width = allocation->grant.width, gpus = width;

	/* Narrower jobs do not count, since they make way for it. */
	LIST_EACH(other, run->allocations)
		gpus += is_job(other) && other->grant.width >= width ? other->grant.width : 0;
	return has_second(allocation) ||
	       (pool_jobs_at_once(&run->pool, width) > 1 && gpus <= run->record.placement.wanted);
}

static const struct piece *piece_of(const struct slot *slot)
{
	return slot->piece == NO_PIECE ? NULL : &slot->context.run->work->queue.pieces[slot->piece];
}

/* Whether `set`, or a change among the GPUs, has left the allocation with what the run would no longer choose. */
static bool is_outdated(const struct allocation *allocation)
{
	const struct run *run = allocation->run;

	LIST_EACH(slot, allocation->slots)
		if (piece_of(slot) && piece_of(slot)->has_old_width)
			return true;
	return !pool_allows(&run->pool, &allocation->grant) ||
	       (!run->settings.finds_jobs && allocation->jobs != run->settings.jobs);
}

static enum job_use use_of(const struct allocation *allocation)
{
	if (allocation_release(allocation->state) != RELEASE_NEVER || is_outdated(allocation))
		return JOB_LEAVING;
	LIST_EACH(slot, allocation->slots)
		if (slot->piece != NO_PIECE || slot->current || slot->need == CHECK_OWED)
			return JOB_AT_WORK;
	/* Its attempts wait for a check, which would not take place if it left. */
	if (allocation->gpu.pending.first)
		return JOB_AT_WORK;
	return allocation->state == ALLOCATION_PENDING ? JOB_UNUSED : JOB_STANDING_BY;
}

/* Whether a test may rely on those before it in its process, so that stopping that could change a verdict. */
static bool must_finish_piece(const struct allocation *allocation)
{
	const struct run *run = allocation->run;

	LIST_EACH(slot, allocation->slots)
		if (piece_of(slot) &&
		    (run->settings.one_job_at_a_time || queue_keeps_whole(&run->work->queue, piece_of(slot))))
			return true;
	return false;
}

static enum allocation_fate fate_of(const struct allocation *allocation, const struct held_job *job, bool is_mixed)
{
	const struct run *run = allocation->run;
	bool makes_way = is_mixed && job->use == JOB_AT_WORK && count_gpus(run) <= run->record.placement.wanted;

	if (job->is_kept)
		return FATE_STAYS;
	return makes_way && must_finish_piece(allocation) ? FATE_FINISHES_PIECES : FATE_LEAVES;
}

/* A slot's first test ignores the end of the window, but running jobs are not stopped for a test that will not fit. */
static double time_left(const struct run *run)
{
	if (!widths_are_mixed(run))
		return INFINITY;
	SLOT_EACH(slot, run)
		if (slot->context.has_leased)
			return run->window.stop_at - wall_now();
	return INFINITY;
}

/* The widths at which a retry waits for other GPUs than those of the run's jobs. */
static width_set widths_that_need_second_job(const struct run *run)
{
	width_set widths = 0;

	/* Usually no test avoids a domain. Asking that once spares each job a walk through all the pieces. */
	if (!run->work || !queue_avoids_any_domain(&run->work->queue))
		return 0;
	LIST_EACH(allocation, run->allocations) {
		struct claim claim = { .width = allocation->grant.width,
				       .domains.own = allocation->slots->context.domains };

		if (is_job(allocation) && claim_avoids_domain(&run->work->queue, &claim))
			widths |= width_bit(claim.width);
	}
	return widths;
}

static struct demand demand_of(const struct run *run)
{
	return (struct demand){ .phase = run->phase,
				.queue = run->work ? &run->work->queue : NULL,
				.discovery_width = run->phase <= RUN_FREEZING ? widths_of_discovery(run) : 0,
				.start_cost = run->pace.start_cost,
				.jobs = run->settings.jobs,
				.time_left = time_left(run),
				.out_of_time = run->window.out_of_time,
				.now = mono_now(),
				.last_held = run->last_held,
				.needs_second = widths_that_need_second_job(run) };
}

/* The trials of a diagnosis share its --num-gpus. One that has ended is about to give its GPUs to the next. */
static int count_gpus_of_other_trials(const struct run *run)
{
	int gpus = 0;

	LIST_EACH(trial, live_runs)
		if (run->parent && trial->parent == run->parent && trial != run &&
		    run_control(trial).intent != INTENT_CANCEL)
			gpus += count_gpus(trial);
	return gpus;
}

struct packing_plan widths_plan(struct run *run, const struct reservations *reservations)
{
	SCOPED(mem) struct held_job *jobs = NULL;
	struct packing packing = { .most_gpus = run->record.placement.wanted,
				   .one_at_a_time = run->settings.one_job_at_a_time };
	struct demand demand = demand_of(run);
	device_set hives[MAX_GPUS];

	LIST_EACH(allocation, run->allocations) {
		if (!is_job(allocation))
			continue;
		*ARRAY_PUSH(jobs, packing.job_count) = (struct held_job){ .width = allocation->grant.width,
									  .devices = allocation->grant.devices,
									  .use = use_of(allocation) };
		if (allocation->slots->context.has_leased)
			run->last_held[allocation->grant.width] = demand.now;
	}
	packing.jobs = jobs;
	bool is_mixed = demand_is_mixed(demand.queue, &packing);

	if (is_mixed && reservations && run->record.placement.kind == DEVICE_GPU) {
		hive_table(hives);
		packing.hives = hives;
		packing.reach = local_gpus_in_reach(&run->pool, reservations);
	}
	demand_assess(&demand, &packing);
	struct packing_plan plan = packing_plan(&packing);
	size_t next = 0;

	LIST_EACH(allocation, run->allocations)
		if (jobs && is_job(allocation))
			allocation->fate = fate_of(allocation, &jobs[next++], is_mixed);
	if (count_gpus_of_other_trials(run) + plan.width > packing.most_gpus)
		return (struct packing_plan){ 0 };
	return plan;
}
