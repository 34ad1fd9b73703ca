#include "daemon/engine/forecast.h"

#include "common/clock.h"
#include "daemon/core/demand.h"
#include "daemon/engine/active_interval.h"
#include "daemon/engine/allocation.h"
#include "daemon/engine/run_private.h"
#include "daemon/engine/widths.h"
#include "daemon/report/forecast_json.h"
#include "daemon/store/events.h"

/* A forecast is logged after each 5% of the tests, but within these gaps in seconds. */
static const double FRESH = 0.2, SHORTEST_GAP = 2, LONGEST_GAP = 600, SHARE_BETWEEN = 0.05;
/* What a slot loses beyond this for each test is no routine cost, but an attempt that hung or crashed. */
static const double MOST_TEST_COST = 0.05;
/* The cost is spread over this many more tests, since the first ones of a run bear costs that do not recur. */
enum { TEST_COST_PRIOR = 20 };

struct forecaster {
	struct dated_forecast latest;
	bool has_one;
	double made_at, logged_at, logged_share;
	/* The slots' seconds before the first batch of this daemon, which say nothing of what is to come. */
	double earlier_between_batches, earlier_in_batches;
};

static double seconds_between_batches(const struct run *run)
{
	return run->record.slot_seconds[ACTIVITY_STARTUP] + run->record.slot_seconds[ACTIVITY_CHECKS];
}

static void add_shared_gpus(const struct run *run, double devices, struct eta_conditions *conditions)
{
	const struct queue *queue = &run->work->queue;

	if (run->tuning.jobs && run->tuning.bottleneck == BOTTLENECK_MEASURING)
		conditions->most_slots = devices * run->settings.most_jobs;
	if (!queue->shares_devices)
		return;
	if (!queue_has_tests_to_share(queue))
		conditions->slots = devices;
	conditions->shared_devices = devices;
	conditions->jobs = run->settings.jobs;
	conditions->alone = queue->open_alone;
	conditions->lone_start_cost = run->pace.start_cost;
	for (int i = 0; i < (int)queue->piece_count; i++) {
		if (!queue->pieces[i].exclusive)
			continue;
		conditions->lone_starts += queue_processes_needed(queue, i);
		if (queue->pieces[i].rank != RANK_ALONE)
			conditions->serial += queue->pieces[i].open;
	}
}

/* The jobs that run now may be wider or narrower than those to come, so the GPUs are counted and not the slots. */
static double jobs_at_once(const struct run *run, int held_gpus)
{
	const struct queue *queue = &run->work->queue;
	/* While its jobs change width, the run does not hold all the GPUs that it is about to have. */
	bool lacks_gpus = held_gpus && run->pool.wait_reason > WAIT_REASON_UNKNOWN;

	if (run->settings.one_job_at_a_time)
		return 1;
	return demand_jobs_at_once(queue, lacks_gpus ? held_gpus : run->record.placement.wanted, run->pace.start_cost);
}

/* Spares may hide the time that a process takes to start, so that counts only until the slots' losses are known. */
static double start_cost_of(const struct run *run)
{
	double lost = fmax(0, seconds_between_batches(run) - run->forecast->earlier_between_batches);
	double batches = run->pace.batches_begun, doubt = 1 / (batches + 1);

	return (lost + doubt * run->pace.start_cost / 2) / (batches + doubt);
}

/* The time in batches that no test's duration covers. Where tests take milliseconds, it is much of the whole. */
static double test_cost_of(const struct run *run, double in_running_tests)
{
	const struct queue *queue = &run->work->queue;
	double in_batches = run->record.slot_seconds[ACTIVITY_TESTS] - run->forecast->earlier_in_batches;

	return fmin(MOST_TEST_COST,
		    fmax(0, in_batches - queue->seconds - in_running_tests) / (queue->finished + TEST_COST_PRIOR));
}

static double expected_of_running(const struct run *run, const struct batch *batch)
{
	struct eta_prior prior = run->work->nodes[batch->running].prior;

	if (prior.source == ETA_UNKNOWN)
		return queue_suite_pace(&run->work->queue, batch->suite, 0);
	if (prior.source == ETA_LISTED || !run->forecast->has_one)
		return prior.seconds;
	return prior.seconds * run->forecast->latest.forecast.scales[prior.source];
}

static struct eta_conditions conditions_of(const struct run *run)
{
	const struct queue *queue = &run->work->queue;
	struct eta_conditions conditions = { .repeat = run->settings.policy.repeat,
					     .retries = run->settings.policy.retries,
					     .batch_size = run->settings.batch_size,
					     .pending = queue->pending,
					     .start_cost = start_cost_of(run),
					     .starts = run->pace.batches_begun };
	double devices = 0, in_running_tests = 0;
	int gpus = 0;

	LIST_EACH(allocation, run->allocations) {
		if (!allocation_is_working(allocation->state))
			continue;
		devices++;
		gpus += allocation->grant.width;
		LIST_EACH(slot, allocation->slots) {
			const struct batch *batch = slot->current;

			if (!slot_is_surplus(slot))
				conditions.slots++;
			if (slot_running_node(slot) < 0)
				continue;
			double running = mono_now() - batch->running_since;

			in_running_tests += running;
			conditions.already_run += fmin(running, expected_of_running(run, batch));
		}
	}
	conditions.test_cost = test_cost_of(run, in_running_tests);
	if (devices == 0 || widths_are_mixed(run)) {
		devices = jobs_at_once(run, gpus);
		conditions.slots = devices * run->settings.jobs;
	}
	add_shared_gpus(run, devices, &conditions);
	return conditions;
}

const struct dated_forecast *forecast_of(const struct run *run)
{
	struct forecaster *forecaster = run->forecast;

	if (!run->work || !run->work->queue.open || !forecaster)
		return NULL;
	struct forecast *forecast = &forecaster->latest.forecast;

	if (!forecaster->has_one || mono_now() - forecaster->made_at >= FRESH) {
		struct eta_conditions conditions = conditions_of(run);

		forecaster->made_at = mono_now();
		forecaster->has_one = eta_forecast(&run->work->eta, &conditions, forecast);
		/* After the last test a process still has to end, which may take as long as its start did. */
		forecast->conservative += run->pace.start_cost;
	}
	if (!forecaster->has_one)
		return NULL;
	const double seconds[] = { forecast->fast, forecast->point, forecast->conservative };
	double start = fmax(wall_now(), run->record.control.pause_until);

	if (run->window.nothing_fits && !run->allocations)
		start = fmax(start, run->window.opening.closes);
	for (size_t i = 0; i < ARRAY_LEN(seconds); i++) {
		double finish =
			schedule_finish(&run->settings.schedule, start, seconds[i], run->record.ignore_window_until);

		forecaster->latest.finish[i] =
			run->cutoff.limit.seconds > 0 ? fmin(finish, run->cutoff.limit.ends) : finish;
	}
	return &forecaster->latest;
}

void forecast_advance(struct run *run)
{
	if (!run->forecast) {
		run->forecast = xcalloc(1, sizeof *run->forecast);
		run->forecast->logged_at = -INFINITY;
	}
	if (!run->pace.batches_begun) {
		run->forecast->earlier_between_batches = seconds_between_batches(run);
		run->forecast->earlier_in_batches = run->record.slot_seconds[ACTIVITY_TESTS];
	}
	if (!run->work || !active_interval_is_open(run) || !run->work->total)
		return;
	double since = mono_now() - run->forecast->logged_at,
	       share = 1 - (double)run->work->queue.open / (double)run->work->total;
	bool due =
		since >= LONGEST_GAP || (since >= SHORTEST_GAP && share >= run->forecast->logged_share + SHARE_BETWEEN);
	SCOPED(json) cJSON *eta = due ? forecast_to_json(forecast_of(run)) : NULL;

	if (!eta)
		return;
	run->forecast->logged_at = mono_now();
	run->forecast->logged_share = share;
	json_set_int(eta, "done", run->work->total - run->work->queue.open);
	json_set_int(eta, "total", run->work->total);
	json_set_seconds(eta, "elapsed", active_interval_seconds(run));
	store_add_event(loop.store, run->scope, wall_now(), "eta", 0, eta);
	loop_commit_soon();
}

struct gpu_owner_info forecast_owner_info(const struct pool *pool)
{
	SCOPED(json) cJSON *campaign = store_campaign(loop.store, pool->campaign);
	const struct dated_forecast *eta = forecast_of(run_root(pool->owner));

	return (struct gpu_owner_info){ .campaign = pool->campaign,
					.name = xstrdup(json_str(campaign, "name")),
					.until = eta && isfinite(eta->finish[1]) ? eta->finish[1] : 0 };
}
