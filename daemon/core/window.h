/* window.h - where a run stands in its schedule. Times are by the wall clock. */
#pragma once

#include "daemon/core/devices.h"
#include "daemon/core/schedule.h"
#include "proto/cause.h"

/* How work is ended before a closing time. The worker keeps to it by its own clock. */
struct stop {
	double at;      /* when tests are interrupted; INFINITY if never */
	double kill_at; /* when what is still tearing down is killed */
	enum cause cause;
};

struct stop stop_before_close(struct opening opening, enum cause cause);

struct window {
	bool closed;
	double stop_at;                 /* a little before the closing time; INFINITY without windows */
	struct opening opening;         /* the present one, or the next */
	double valid_from, valid_until; /* Set `valid_until` to 0 when the schedule changes. */
	width_set out_of_time;          /* No test of these widths fits into what is left of this opening. */
	bool nothing_fits;              /* Nor does any other. */
};

/* Before `free_until` the windows are ignored. */
void window_update(struct window *window, const struct schedule *schedule, double free_until, double now);

/* The stop at the end of the present opening, or `other` if that comes no later. */
struct stop window_first_stop(const struct window *window, struct stop other);

/* The first opening that begins after `now`. */
struct opening window_next(const struct schedule *schedule, double now);

/* If work that begins now has all of the longest window before it, the length of that; otherwise 0. */
double window_whole_length(const struct window *window, const struct schedule *schedule, double now);
