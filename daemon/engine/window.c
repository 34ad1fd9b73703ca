/* Where a run stands in its schedule. */
#include <math.h>

#include "common/clock.h"
#include "daemon/engine/run.h"

/* Timers are blind to a suspend and to steps of the clock. */
static const double WALL_CLOCK_CHECK = 2;

static void recompute(struct run *run, double now)
{
	const struct schedule *schedule = &run->settings.schedule;
	double free_until = json_num(run->memory, "ignore_window_until", 0);
	struct opening opening = schedule_opening(schedule, fmax(now, free_until));
	struct window *window = &run->window;

	window->nothing_fits &= opening.closes == window->opening.closes && window->valid_until > 0;
	window->opening = opening;
	window->stop_at = opening.closes - schedule_lead(opening);
	window->closed = (now < opening.opens && now >= free_until) || now >= window->stop_at;
	window->valid_from = now;
	window->valid_until = now < opening.opens     ? opening.opens
			      : now < window->stop_at ? window->stop_at
						      : opening.closes;
}

void window_update(struct run *run)
{
	double now = wall_now();

	if (now < run->window.valid_from || now >= run->window.valid_until)
		recompute(run, now);
	if (!isinf(run->window.valid_until) && run->wish == WISH_GO)
		engine_wake_in(fmin(run->window.valid_until - now, WALL_CLOCK_CHECK));
}

void window_ignore(struct run *run)
{
	const struct schedule *schedule = &run->settings.schedule;
	double now = wall_now();

	if (schedule_is_always_open(schedule))
		return;
	struct opening opening = schedule_opening(schedule, now);

	if (opening.opens <= now)
		opening = schedule_opening(schedule, opening.closes);
	run_remember(run, "ignore_window_until", cJSON_CreateNumber(opening.opens));
	run->window.valid_until = 0;
}

double window_time_left(const struct run *run)
{
	return run->window.stop_at - wall_now();
}
