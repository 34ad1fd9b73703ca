#include "daemon/engine/forecast.h"

#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "common/timefmt.h"
#include "daemon/engine/active_interval.h"
#include "daemon/engine/allocation.h"
#include "daemon/engine/work.h"

/* A forecast is logged after each 5% of the tests, but within these gaps in seconds. */
static const double FRESH = 0.2, SHORTEST_GAP = 2, LONGEST_GAP = 600, SHARE_BETWEEN = 0.05;

struct forecaster {
	struct forecast latest;
	bool has_one;
	double made_at, logged_at, logged_share;
	double discovery_seconds; /* the slots' seconds before the first batch, which will not recur */
};

static double seconds_between_tests(const struct run *run)
{
	return run->record.slot_seconds[ACTIVITY_STARTUP] + run->record.slot_seconds[ACTIVITY_CHECKS];
}

static void add_shared_gpus(const struct run *run, int devices, struct eta_conditions *conditions)
{
	const struct queue *queue = &run->work->queue;

	if (run->tuning.jobs && run->tuning.bottleneck == BOTTLENECK_MEASURING)
		conditions->most_slots = devices * run->settings.most_jobs;
	if (!queue->shares_devices)
		return;
	if (!queue->ready_to_share)
		conditions->slots = devices;
	conditions->shared_devices = devices;
	conditions->jobs = run->settings.jobs;
	conditions->alone = queue->open_alone;
	for (size_t i = 0; i < queue->piece_count; i++)
		if (queue->pieces[i].exclusive && queue->pieces[i].rank != RANK_ALONE)
			conditions->serial += queue->pieces[i].open;
}

static struct eta_conditions conditions_of(const struct run *run)
{
	const struct queue *queue = &run->work->queue;
	double lost = seconds_between_tests(run) - run->forecast->discovery_seconds;
	struct eta_conditions conditions = { .repeat = run->settings.policy.repeat,
					     .batch_size = run->settings.batch_size,
					     .pending = queue->pending,
					     .start_cost = (fmax(lost, 0) + run->pace.start_cost / 2) /
							   (run->pace.batches_begun + 1) };
	int devices = 0;

	LIST_EACH(allocation, run->allocations) {
		if (!allocation_is_working(allocation->state))
			continue;
		devices++;
		LIST_EACH(slot, allocation->slots) {
			const struct batch *batch = slot->current;

			if (!slot_is_surplus(slot))
				conditions.slots++;
			if (slot_running_node(slot) < 0)
				continue;
			double history = queue->nodes[batch->running].history;

			conditions.already_run +=
				fmin(mono_now() - batch->running_since,
				     history >= 0 ? history : queue_suite_pace(queue, batch->suite, 0));
		}
	}
	if (!conditions.slots)
		conditions.slots = pool_slots(&run->pool);
	add_shared_gpus(run, devices ? devices : 1, &conditions);
	return conditions;
}

static void refresh(struct run *run)
{
	if (mono_now() - run->forecast->made_at < FRESH && run->forecast->has_one)
		return;
	struct eta_conditions conditions = conditions_of(run);

	run->forecast->made_at = mono_now();
	run->forecast->has_one = eta_forecast(&run->work->eta, &conditions, &run->forecast->latest);
}

static char *describe_basis(const struct forecast *forecast)
{
	SCOPED(strv) struct strv parts = { 0 };

	if (forecast->by_history)
		strv_push_owned(&parts,
				xasprintf("%d from their own history (x%.2f)", forecast->by_history, forecast->scale));
	if (forecast->by_list)
		strv_push_owned(&parts, xasprintf("%d from slow_tests.json", forecast->by_list));
	if (forecast->by_suite)
		strv_push_owned(&parts, xasprintf("%d from their class and suite", forecast->by_suite));
	if (forecast->by_others)
		strv_push_owned(&parts, xasprintf("%d from the other suites", forecast->by_others));
	if (forecast->left_out)
		strv_push_owned(&parts, xasprintf("%d not counted until one has run", forecast->left_out));
	return strv_join(&parts, ", ");
}

cJSON *forecast_to_json(struct run *run)
{
	static const char *const confidences[] = { "low", "medium", "high" };
	static const char *const names[] = { "fast", "point", "conservative" };

	if (!run->work || !run->work->queue.open || !run->forecast)
		return NULL;
	refresh(run);
	if (!run->forecast->has_one)
		return NULL;
	const double seconds[] = { run->forecast->latest.fast, run->forecast->latest.point,
				   run->forecast->latest.conservative };
	double start = fmax(wall_now(), run->record.control.pause_until);
	SCOPED(str) char *basis = describe_basis(&run->forecast->latest);
	cJSON *eta = cJSON_CreateObject();

	if (run->window.nothing_fits && !run->allocations)
		start = fmax(start, run->window.opening.closes);
	json_set_str(eta, "confidence", confidences[run->forecast->latest.confidence]);
	json_set_str(eta, "basis", basis);
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		json_set_seconds(json_object_at(eta, "active_seconds"), names[i], seconds[i]);
		json_set_time(
			json_object_at(eta, "finish"), names[i],
			schedule_finish(&run->settings.schedule, start, seconds[i], run->record.ignore_window_until));
	}
	return eta;
}

void forecast_advance(struct run *run)
{
	if (!run->forecast) {
		run->forecast = xcalloc(1, sizeof *run->forecast);
		run->forecast->logged_at = -INFINITY;
	}
	if (!run->pace.batches_begun)
		run->forecast->discovery_seconds = seconds_between_tests(run);
	if (!run->work || !active_interval_is_open(run) || !run->work->total)
		return;
	double since = mono_now() - run->forecast->logged_at,
	       share = 1 - (double)run->work->queue.open / (double)run->work->total;
	bool due =
		since >= LONGEST_GAP || (since >= SHORTEST_GAP && share >= run->forecast->logged_share + SHARE_BETWEEN);
	cJSON *eta = due ? forecast_to_json(run) : NULL;

	if (!eta)
		return;
	run->forecast->logged_at = mono_now();
	run->forecast->logged_share = share;
	json_set_int(eta, "done", run->work->total - run->work->queue.open);
	json_set_int(eta, "total", run->work->total);
	json_set_seconds(eta, "elapsed", active_interval_seconds(run));
	run_event(run, "eta", 0, eta);
}

struct gpu_owner_info forecast_owner_info(const struct pool *pool)
{
	SCOPED(json) cJSON *campaign = store_campaign(loop.store, pool->campaign);
	SCOPED(json) cJSON *eta = forecast_to_json(run_root(pool->owner));
	const char *finish = json_str(json_get(eta, "finish"), "point");
	struct gpu_owner_info info = { .campaign = pool->campaign, .name = xstrdup(json_str(campaign, "name")) };
	bool zoned;

	if (finish)
		parse_datetime(finish, &info.until, &zoned);
	return info;
}
