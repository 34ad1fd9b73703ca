#include "daemon/core/recurrence.h"

#include "common/zone.h"
#include "daemon/core/schedule.h"

enum { DAY = 86400, EPOCH_WEEKDAY = 3 };

int recurrence_parse(struct recurrence *recurrence, const char *text, struct err *e)
{
	size_t time_at = strcspn(text, "0123456789");
	SCOPED(str) char *day_names = xstrndup(text, time_at);
	const char *rest = parse_clock_time(text + time_at, &recurrence->second_of_day);

	if (!rest || rest[strspn(rest, " ")] || recurrence->second_of_day >= DAY)
		return err_input(e, "--every '%.100s' is not [DAYS] HH:MM[:SS], such as 'Mon-Fri 19:00'", text);
	return schedule_parse_days(day_names, "--every", text, &recurrence->days, e);
}

double recurrence_next(const struct recurrence *recurrence, double after)
{
	for (long day = (long)floor(after / DAY) - 1;; day++) {
		double instant = zone_instant(recurrence->zone, recurrence->offset,
					      (double)(day * DAY + recurrence->second_of_day));

		if (instant > after && (recurrence->days & 1U << (day + EPOCH_WEEKDAY) % 7))
			return instant;
	}
}

enum night_action recurrence_step(double due_at, double now, enum last_night last)
{
	if (now < due_at)
		return NIGHT_WAIT;
	return last == LAST_NIGHT_OVER ? NIGHT_BEGIN : last == LAST_NIGHT_HALTED ? NIGHT_CANCEL_LAST : NIGHT_SKIP;
}
