#include <stdio.h>

#include "common/zone.h"
#include "daemon/core/run_state.h"
#include "daemon/core/window.h"
#include "tests/unit/unit.h"

enum { MINUTE = 60, HOUR = 3600, DAY = 24 * HOUR };

static double at(const char *text)
{
	double epoch;
	bool zoned;

	assert_true(parse_datetime(text, &epoch, &zoned));
	return epoch;
}

static void add(struct schedule *schedule, const char *window)
{
	struct err e;

	assert_int_equal(schedule_add_window(schedule, window, &e), 0);
}

TEST(windows_that_touch_are_one_and_a_night_belongs_to_its_evening)
{
	SCOPED(schedule) struct schedule schedule = { .zone = "UTC", .offset = zone_offset };

	add(&schedule, "FRIDAY 18:00-08:00");
	add(&schedule, "sat 08:00-24:00");
	add(&schedule, "Sun-Sun 00:00-24:00");
	add(&schedule, "Mon,We 00:00-06:00");
	struct opening weekend = schedule_opening(&schedule, at("2026-08-14T03:00Z"));

	assert_true(weekend.opens == at("2026-08-14T18:00Z") && weekend.closes == at("2026-08-17T06:00Z"));
	assert_true(schedule_in_longest(&schedule, at("2026-08-17T01:00Z")));
	assert_false(schedule_in_longest(&schedule, at("2026-08-19T01:00Z")));
}

TEST(work_stops_before_its_window_closes)
{
	SCOPED(schedule) struct schedule schedule = { .zone = "UTC", .offset = zone_offset };
	double closes = at("2026-08-14T08:00Z");
	struct window window = { 0 };

	add(&schedule, "18:00-08:00");
	window_update(&window, &schedule, 0, closes - 41);
	assert_true(!window.closed && window.stop_at == closes - 40 && window.valid_until == window.stop_at);
	assert_near(window_first_stop(&window, (struct stop){ .at = INFINITY }).kill_at, closes - 10, 0);
	window_update(&window, &schedule, 0, closes - 40);
	assert_true(window.closed);
	assert_near(schedule_lead((struct opening){ .opens = 0, .closes = 80 }), 10, 0);
}

TEST(what_is_no_window_is_refused)
{
	static const char *const bad[] = {
		"", "18:00", "25:00-26:00", "24:00-01:00", "09:00-09:00", "T 1:00-2:00", "1:60-2:00", "1:00-2:00 x"
	};
	SCOPED(schedule) struct schedule schedule = { 0 };
	struct err e;

	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		assert_int_equal(schedule_add_window(&schedule, bad[i], &e), -1);
	assert_int_equal(schedule.count, 0);
}

/* Works through the windows on a fake clock, as the engine does. Returns when it completes. */
static double run_campaign(const struct schedule *schedule, double now, double work, int *waits)
{
	enum run_state shown = RUN_QUEUED;
	struct run_facts facts = { .discovered = true, .work_left = true, .has_device = true };

	for (*waits = 0;; now += MINUTE) {
		facts.window_closed = !schedule_is_open(schedule, now);
		facts.work_left = work > 0;
		enum run_state next = run_step(shown, &facts).next;

		if (next == RUN_COMPLETED)
			return now;
		*waits += next == RUN_WAITING && shown != RUN_WAITING;
		work -= next == RUN_RUNNING ? MINUTE : 0;
		shown = next;
	}
}

TEST(a_six_day_campaign_crosses_each_change_of_the_clocks)
{
	static const struct {
		const char *window, *begins, *ends;
		int hours, waits;
	} cases[] = {
		/* Six nights of 14 hours, of which one is an hour short, or an hour long. */
		{ .window = "18:00-08:00",
		  .begins = "2026-03-05T12:00-06:00",
		  .ends = "2026-03-11T08:00-05:00",
		  .hours = 83,
		  .waits = 6 },
		{ .window = "18:00-08:00",
		  .begins = "2026-10-29T12:00-05:00",
		  .ends = "2026-11-04T08:00-06:00",
		  .hours = 85,
		  .waits = 6 },
		/* The skipped hour never opens, and the repeated one opens twice. */
		{ .window = "02:00-03:00",
		  .begins = "2026-03-05T12:00-06:00",
		  .ends = "2026-03-11T03:00-05:00",
		  .hours = 5,
		  .waits = 5 },
		{ .window = "00:30-01:30",
		  .begins = "2026-10-29T12:00-05:00",
		  .ends = "2026-11-04T01:00-06:00",
		  .hours = 6,
		  .waits = 7 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(schedule) struct schedule schedule = { .zone = "America/Chicago", .offset = zone_offset };
		double begins = at(cases[i].begins), work = cases[i].hours * HOUR;
		int waits;

		add(&schedule, cases[i].window);
		assert_int_equal(run_campaign(&schedule, begins, work, &waits), at(cases[i].ends));
		assert_int_equal(waits, cases[i].waits);
		assert_int_equal(schedule_finish(&schedule, begins, work, 0), at(cases[i].ends));
	}
}

struct model_window {
	int day, opens, length; /* Sunday is 0; minutes */
};

static bool model_is_open(const struct model_window *windows, const char *zone, long time)
{
	long minute = (time + zone_offset(zone, time)) / MINUTE;

	for (int i = 0; i < 3; i++) {
		long since = minute - windows[i].opens, opening_day = since / 1440;

		if ((opening_day + 4) % 7 == windows[i].day && since % 1440 < windows[i].length)
			return true;
	}
	return false;
}

TEST(openings_follow_the_clock_on_the_wall)
{
	static const char *const days[] = { "Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat" };
	static const char *const places[][2] = { { "America/Chicago", "2026-03-05" },
						 { "Europe/Berlin", "2026-10-22" },
						 { "Australia/Lord_Howe", "2026-04-01" },
						 { "Asia/Kathmandu", "2026-06-01" } };

	EACH_SEED(100) {
		const char *const *place = places[seed % ARRAY_LEN(places)];
		SCOPED(schedule) struct schedule schedule = { .zone = place[0], .offset = zone_offset };
		struct model_window windows[3];
		long begins = (long)at(place[1]), boundary = begins;

		for (int i = 0; i < 3; i++) {
			struct model_window window = windows[i] =
				(struct model_window){ .day = i ? below(7) : 0,
						       .opens = 15 * below(i ? 96 : 16),
						       .length = 15 * (1 + below(95)) };
			int closes = (window.opens + window.length) % 1440;
			char text[40];

			snprintf(text, sizeof text, "%s %d:%02d-%d:%02d", days[window.day], window.opens / 60,
				 window.opens % 60, closes / 60, closes % 60);
			add(&schedule, text);
		}
		for (long time = begins; time < begins + 8L * DAY; time += 15L * MINUTE) {
			bool open = model_is_open(windows, place[0], time);

			assert_int_equal(schedule_is_open(&schedule, (double)time), open);
			assert_true(time == begins ||
				    (time == boundary) == (open != model_is_open(windows, place[0], time - 1)));
			boundary = time < boundary ? boundary : (long)schedule_next_boundary(&schedule, (double)time);
		}
	}
}

RUN(CASE(windows_that_touch_are_one_and_a_night_belongs_to_its_evening), CASE(work_stops_before_its_window_closes),
    CASE(what_is_no_window_is_refused), CASE(a_six_day_campaign_crosses_each_change_of_the_clocks),
    CASE(openings_follow_the_clock_on_the_wall))
