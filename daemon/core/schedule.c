#include "daemon/core/schedule.h"

#include "common/text.h"
#include "common/timefmt.h"

enum { DAY = 86400, WEEK = 7 * DAY, EVERY_DAY = 0x7f, EPOCH_WEEKDAY = 3, MOST_OPENINGS = 4000 };

void schedule_drop(struct schedule *schedule)
{
	free(schedule->spans);
	schedule->spans = NULL;
	schedule->count = 0;
}

static int by_start(const void *a, const void *b)
{
	return (int)(((const struct span *)a)->from - ((const struct span *)b)->from);
}

static void add_span(struct schedule *schedule, long from, long to)
{
	size_t kept = 0;

	*ARRAY_PUSH(schedule->spans, schedule->count) = (struct span){ from, to };
	qsort(schedule->spans, schedule->count, sizeof *schedule->spans, by_start);
	for (size_t i = 1; i < schedule->count; i++) {
		struct span *last = &schedule->spans[kept];

		if (schedule->spans[i].from > last->to)
			schedule->spans[++kept] = schedule->spans[i];
		else if (schedule->spans[i].to > last->to)
			last->to = schedule->spans[i].to;
	}
	schedule->count = kept + 1;
}

static int parse_day(char *text)
{
	static const char *const days[] = {
		"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
	};
	const char *name = str_trim(text);

	for (int day = 0; day < 7; day++)
		if (strlen(name) >= 2 && !strncasecmp(days[day], name, strlen(name)))
			return day;
	return -1;
}

int schedule_parse_days(const char *text, const char *option, const char *given, unsigned *days, struct err *e)
{
	*days = 0;
	PIECE_EACH(item, text, ",") {
		SCOPED(str) char *first_name = xstrndup(item, strcspn(item, "-"));
		char *dash = strchr(item, '-');
		int day = parse_day(first_name), last = dash ? parse_day(dash + 1) : day;

		if (day < 0 || last < 0)
			return err_input(e, "%s '%s': '%s' is not a day or a range of days, such as Sat or Mon-Fri",
					 option, given, item);
		for (*days |= 1U << day; day != last; *days |= 1U << day)
			day = (day + 1) % 7;
	}
	*days = *days ? *days : EVERY_DAY;
	return 0;
}

static bool parse_times(const char *text, int *opens, int *closes)
{
	text = parse_clock_time(text, opens);
	if (!text)
		return false;
	text += strspn(text, " ");
	if (*text++ != '-')
		return false;
	text = parse_clock_time(text + strspn(text, " "), closes);
	return text && !text[strspn(text, " ")] && *opens < DAY;
}

int schedule_add_window(struct schedule *schedule, const char *text, struct err *e)
{
	size_t times_at = strcspn(text, "0123456789");
	SCOPED(str) char *day_names = xstrndup(text, times_at);
	unsigned days = EVERY_DAY;
	int opens = 0, closes = DAY;

	if (strcasecmp(text, "always") != 0) {
		if (!parse_times(text + times_at, &opens, &closes))
			return err_input(e,
					 "--window '%s' is not [DAYS] HH:MM-HH:MM with times from 00:00 to 24:00, "
					 "such as 'Mon-Fri 18:00-08:00'",
					 text);
		if (opens == closes)
			return err_input(e, "--window '%s' closes when it opens: for a whole day, write 00:00-24:00",
					 text);
		if (schedule_parse_days(day_names, "--window", text, &days, e) < 0)
			return -1;
	}
	for (long day = 0; day < 7; day++) {
		long from = day * DAY + opens, to = day * DAY + closes + (closes < opens ? DAY : 0);

		if (!(days & 1U << day))
			continue;
		add_span(schedule, from, to < WEEK ? to : WEEK);
		if (to > WEEK)
			add_span(schedule, 0, to - WEEK);
	}
	return 0;
}

bool schedule_is_always_open(const struct schedule *schedule)
{
	return !schedule->count || schedule->spans[0].to - schedule->spans[0].from == WEEK;
}

static long second_of_week(const struct schedule *schedule, long time)
{
	long reading = time + schedule->offset(schedule->zone, time) + (long)EPOCH_WEEKDAY * DAY;

	return (reading % WEEK + WEEK) % WEEK;
}

static const struct span *span_at(const struct schedule *schedule, long time)
{
	long second = second_of_week(schedule, time);

	for (size_t i = 0; i < schedule->count; i++)
		if (second >= schedule->spans[i].from && second < schedule->spans[i].to)
			return &schedule->spans[i];
	return NULL;
}

bool schedule_is_open(const struct schedule *schedule, double time)
{
	return schedule_is_always_open(schedule) || span_at(schedule, (long)floor(time));
}

/* The seconds to the nearest edge of a span in that direction (+1 or -1), at most a day, if the zone's offset stays. */
static long distance_to_edge(const struct schedule *schedule, long time, long direction)
{
	long second = second_of_week(schedule, time), nearest = DAY;

	for (size_t i = 0; i < 2 * schedule->count; i++) {
		long edge = i % 2 ? schedule->spans[i / 2].to : schedule->spans[i / 2].from;
		long distance = ((direction > 0 ? edge - second : second - edge + 1) % WEEK + WEEK) % WEEK;

		if (distance && distance < nearest)
			nearest = distance;
	}
	return nearest;
}

/* The nearest second in that direction at which the schedule is closed if it is open now, or the reverse. */
static long find_change(const struct schedule *schedule, long time, long direction)
{
	bool was_open = span_at(schedule, time);

	while ((span_at(schedule, time) != NULL) == was_open) {
		long offset = schedule->offset(schedule->zone, time);
		long same = 0, step = distance_to_edge(schedule, time, direction);
		bool offset_changes = schedule->offset(schedule->zone, time + direction * step) != offset;

		while (offset_changes && step - same > 1) {
			long middle = (same + step) / 2;

			if (schedule->offset(schedule->zone, time + direction * middle) == offset)
				same = middle;
			else
				step = middle;
		}
		time += direction * step;
	}
	return time;
}

double schedule_next_boundary(const struct schedule *schedule, double time)
{
	return schedule_is_always_open(schedule) ? INFINITY : (double)find_change(schedule, (long)floor(time), +1);
}

struct opening schedule_opening(const struct schedule *schedule, double time)
{
	if (schedule_is_always_open(schedule))
		return (struct opening){ -INFINITY, INFINITY };
	double opens = schedule_is_open(schedule, time) ? (double)find_change(schedule, (long)floor(time), -1) + 1
							: schedule_next_boundary(schedule, time);

	return (struct opening){ opens, schedule_next_boundary(schedule, opens) };
}

/* A window over Sunday midnight is stored as two spans. */
static long whole_length(const struct schedule *schedule, const struct span *span)
{
	const struct span *first = schedule->spans, *last = &schedule->spans[schedule->count - 1];

	if ((span == first || span == last) && first->from == 0 && last->to == WEEK)
		return first->to + WEEK - last->from;
	return span->to - span->from;
}

bool schedule_in_longest(const struct schedule *schedule, double time)
{
	const struct span *current = schedule_is_always_open(schedule) ? NULL : span_at(schedule, (long)floor(time));

	for (size_t i = 0; current && i < schedule->count; i++)
		if (whole_length(schedule, &schedule->spans[i]) > whole_length(schedule, current))
			return false;
	return current;
}

double schedule_finish(const struct schedule *schedule, double start, double seconds, double free_until)
{
	if (free_until > start) {
		if (start + seconds <= free_until)
			return start + seconds;
		seconds -= free_until - start;
		start = free_until;
	}
	double began = start, worked = 0;

	for (int i = 0; i < MOST_OPENINGS; i++) {
		if (!schedule_is_open(schedule, start))
			start = schedule_next_boundary(schedule, start);
		double closes = schedule_next_boundary(schedule, start);

		if (start + seconds - worked <= closes)
			return start + seconds - worked;
		worked += closes - start;
		start = closes;
	}
	return began + (start - began) * seconds / worked;
}

double schedule_lead(struct opening opening)
{
	return fmin(fmax((opening.closes - opening.opens) / 8, 0.25), 40);
}
