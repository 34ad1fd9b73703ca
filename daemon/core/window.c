#include "daemon/core/window.h"

/* Teardown gets this share of the time between the stop and the close. The rest is for killed processes to exit. */
static const double SHARE_FOR_TEARDOWN = 0.75;

struct stop stop_before_close(struct opening opening, enum cause cause)
{
	double at = opening.closes - schedule_lead(opening);

	return (struct stop){ .at = at, .kill_at = at + SHARE_FOR_TEARDOWN * schedule_lead(opening), .cause = cause };
}

void window_update(struct window *window, const struct schedule *schedule, double free_until, double now)
{
	if (now >= window->valid_from && now < window->valid_until)
		return;
	struct opening opening = schedule_opening(schedule, fmax(now, free_until));

	if (opening.closes != window->opening.closes || window->valid_until <= 0) {
		window->out_of_time = 0;
		window->nothing_fits = false;
	}
	window->opening = opening;
	window->stop_at = stop_before_close(opening, CAUSE_WINDOW).at;
	window->closed = (now < opening.opens && now >= free_until) || now >= window->stop_at;
	window->valid_from = now;
	window->valid_until = now < opening.opens     ? opening.opens
			      : now < window->stop_at ? window->stop_at
						      : opening.closes;
}

struct stop window_first_stop(const struct window *window, struct stop other)
{
	return other.at <= window->stop_at ? other : stop_before_close(window->opening, CAUSE_WINDOW);
}

struct opening window_next(const struct schedule *schedule, double now)
{
	struct opening opening = schedule_opening(schedule, now);

	return opening.opens <= now && !isinf(opening.closes) ? schedule_opening(schedule, opening.closes) : opening;
}

double window_whole_length(const struct window *window, const struct schedule *schedule, double now)
{
	double length = window->opening.closes - window->opening.opens;

	return schedule_in_longest(schedule, now) && now - window->opening.opens <= fmax(2, length / 20) ? length : 0;
}
