/* A run's ETA, as status shows it and as the events keep it. */
#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/engine/slot.h"
#include "daemon/engine/work.h"

static const double FRESH = 0.2, SHORTEST_GAP = 2, LONGEST_GAP = 600, SHARE_BETWEEN = 0.05;

static struct eta_conditions gather(const struct run *run)
{
	const struct queue *queue = &run->work->queue;
	double lost = run->slot_time[ACTIVITY_STARTUP] + run->slot_time[ACTIVITY_CHECKS] - run->discovery_slot_time;
	struct eta_conditions conditions = { .repeat = run->settings.policy.repeat,
					     .batch_size = run->settings.batch_size,
					     .start_cost =
						     (fmax(lost, 0) + run->start_cost / 2) / (run->batches_begun + 1) };

	LIST_EACH(holding, run->holdings) {
		LIST_EACH(slot, holding_is_working(holding) ? holding->slots : NULL) {
			const struct batch *batch = slot->current;

			conditions.slots++;
			if (!batch || batch->role != ROLE_BATCH || batch->running < 0)
				continue;
			double history = queue->nodes[batch->running].history;

			conditions.already_run +=
				fmin(mono_now() - batch->running_since,
				     history >= 0 ? history : queue_suite_pace(queue, batch->suite, 0));
		}
	}
	if (!conditions.slots)
		conditions.slots = run_planned_slots(run);
	return conditions;
}

static void refresh(struct run *run)
{
	if (mono_now() - run->forecast_at < FRESH && run->has_forecast)
		return;
	struct eta_conditions conditions = gather(run);

	run->forecast_at = mono_now();
	run->has_forecast = eta_forecast(&run->work->eta, &conditions, &run->forecast);
}

static char *word_basis(const struct forecast *forecast)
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
	static const char *const confidences[] = { "low", "medium", "high" }, *const names[] = { "fast", "point",
												 "conservative" };

	if (!run->work || run->is_bisection || !work_is_left(run))
		return NULL;
	refresh(run);
	if (!run->has_forecast)
		return NULL;
	const double seconds[] = { run->forecast.fast, run->forecast.point, run->forecast.conservative };
	double start = fmax(wall_now(), json_num(run->memory, "pause_until", 0));
	SCOPED(str) char *basis = word_basis(&run->forecast);
	cJSON *eta = cJSON_CreateObject();

	if (run->window.nothing_fits && !run->holdings)
		start = fmax(start, run->window.opening.closes);
	json_set_str(eta, "confidence", confidences[run->forecast.confidence]);
	json_set_str(eta, "basis", basis);
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		json_set_seconds(json_object_at(eta, "active_seconds"), names[i], seconds[i]);
		json_set_time(json_object_at(eta, "finish"), names[i],
			      schedule_finish(&run->settings.schedule, start, seconds[i],
					      json_num(run->memory, "ignore_window_until", 0)));
	}
	return eta;
}

void forecast_advance(struct run *run)
{
	if (!run->work || !run->batches_begun)
		run->discovery_slot_time = run->slot_time[ACTIVITY_STARTUP] + run->slot_time[ACTIVITY_CHECKS];
	if (!run->work || !run->stretch || !run->work->total)
		return;
	double since = mono_now() - run->forecast_told_at,
	       share = 1 - (double)run->work->queue.open / (double)run->work->total;
	bool due = since >= LONGEST_GAP || (since >= SHORTEST_GAP && share >= run->forecast_told_share + SHARE_BETWEEN);
	cJSON *eta = due ? forecast_to_json(run) : NULL;

	if (!eta)
		return;
	run->forecast_told_at = mono_now();
	run->forecast_told_share = share;
	json_set_int(eta, "done", run->work->total - run->work->queue.open);
	json_set_int(eta, "total", run->work->total);
	json_set_seconds(eta, "elapsed", run_active_seconds(run));
	run_event(run, "eta", 0, eta);
}
