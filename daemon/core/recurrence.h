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

/* The next start. A time that daylight saving repeats counts only the first time, and one that it skips comes late. */
double recurrence_next(const struct recurrence *recurrence, double after);

enum last_night { LAST_NIGHT_OVER, LAST_NIGHT_HALTED, LAST_NIGHT_LIVE };
enum night_action { NIGHT_WAIT, NIGHT_BEGIN, NIGHT_CANCEL_LAST, NIGHT_SKIP };

/* However many nights were missed, only one is due. A halted one is cancelled, so that it does not block the series. */
enum night_action recurrence_step(double due_at, double now, enum last_night last);
