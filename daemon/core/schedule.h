/*
 * schedule.h - weekly windows on a zone's clock.
 *
 * A schedule is open exactly while the clock reads a time inside a window. That one rule settles daylight saving:
 * a skipped hour is never open, and a repeated one is open twice.
 */
#pragma once

#include "common/err.h"

struct span {
	long from, to; /* seconds since Monday 00:00 */
};

struct schedule {
	struct span *spans; /* sorted, apart, within one week; none means always open */
	size_t count;
	const char *zone;
	long (*offset)(const char *zone, long epoch);
};

/* "[DAYS] HH:MM[:SS]-HH:MM[:SS]", or "always". */
int schedule_add_window(struct schedule *schedule, const char *text, struct err *e);
void schedule_drop(struct schedule *schedule);

/* Sets a bit for each day, Monday's first. An empty text means all days. `option` and `given` are for errors. */
int schedule_parse_days(const char *text, const char *option, const char *given, unsigned *days, struct err *e);

bool schedule_is_always_open(const struct schedule *schedule);
bool schedule_is_open(const struct schedule *schedule, double time);

/* The first instant after `time` at which it opens or closes; INFINITY if it never does. */
double schedule_next_boundary(const struct schedule *schedule, double time);

struct opening {
	double opens, closes;
};

/* The opening that `time` lies in, or else the next. */
struct opening schedule_opening(const struct schedule *schedule, double time);

/* Whether no window is longer, by the clock, than the one that `time` lies in. */
bool schedule_in_longest(const struct schedule *schedule, double time);

/* When work of this length, begun at `start`, ends. Before `free_until` the windows are ignored. */
double schedule_finish(const struct schedule *schedule, double start, double seconds, double free_until);

/* How long before the closing time to stop, so that the GPU is free by then. */
double schedule_lead(struct opening opening);
