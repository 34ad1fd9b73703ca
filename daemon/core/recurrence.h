/* recurrence.h - when the nights of a series begin. */
#pragma once

#include "common/err.h"

struct recurrence {
	unsigned days;
	int second_of_day;
	const char *zone;
	long (*offset)(const char *zone, long epoch);
};

/* "[DAYS] HH:MM[:SS]". The caller sets the zone. */
int recurrence_parse(struct recurrence *recurrence, const char *text, struct err *e);

/* Once on each of its days: a time that daylight saving repeats counts the first time, and one that it skips comes
 * late. */
double recurrence_next(const struct recurrence *recurrence, double after);

enum last_night { LAST_NIGHT_OVER, LAST_NIGHT_HALTED, LAST_NIGHT_LIVE };
enum night_action { NIGHT_WAIT, NIGHT_BEGIN, NIGHT_CANCEL_LAST, NIGHT_SKIP };

/* However many were missed, one is due. A halted night waits for a person, and must not end the series meanwhile. */
enum night_action recurrence_step(double due_at, double now, enum last_night last);
