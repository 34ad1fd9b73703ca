#include "tests/sim/year.h"

#include <math.h>
#include <signal.h>
#include <time.h>

#include "common/text.h"
#include "common/timefmt.h"
#include "tests/sim/chance.h"
#include "tests/sim/client.h"
#include "tests/sim/gpus.h"
#include "tests/sim/life.h"
#include "tests/sim/loop.h"
#include "tests/sim/options.h"
#include "tests/sim/trace.h"

enum { HOUR = 3600, DAYS = 365, KEPT = 9, POLL_INTERVAL = 60 };
static const char ZONE[] = "America/Chicago";

static struct {
	long newest, nights, days_away, last_day;
	bool was_away, is_over;
	double downtime;
} year;

/*
 * Returns Chicago's offset from UTC. The rule is written out here, so that a bug in the daemon's time zones cannot
 * hide.
 */
static long offset_at(double time)
{
	time_t standard = (time_t)time - 6 * HOUR;
	struct tm date;

	gmtime_r(&standard, &date);
	int last_sunday = date.tm_mday - date.tm_wday;
	bool is_summer = date.tm_mon > 2 && date.tm_mon < 10;

	if (date.tm_mon == 2)
		is_summer = last_sunday > 7 && (date.tm_wday || date.tm_mday > 14 || date.tm_hour >= 2);
	if (date.tm_mon == 10)
		is_summer = last_sunday < 1 || (!date.tm_wday && date.tm_mday <= 7 && date.tm_hour < 1);
	return (is_summer ? -5 : -6) * HOUR;
}

static long local_seconds(double time)
{
	return (long)time + offset_at(time);
}

static void check_new_night(const cJSON *night)
{
	double began = 0;
	bool is_zoned;

	parse_datetime(json_str(night, "created"), &began, &is_zoned);
	long day = local_seconds(began) / DAY, second = local_seconds(began) % DAY;
	bool is_punctual = labs(second - (2 * HOUR + 1800)) < 120 ||
			   (offset_at(began) != offset_at(began - DAY) && labs(second - (3 * HOUR + 1800)) < 120);

	if (json_int(night, "id", 0) != year.newest + 1 ||
	    (!year.was_away && (!is_punctual || (year.nights && day != year.last_day + 1))))
		violation("night %ld began at %s, %ld days after night %ld", json_int(night, "id", 0),
			  json_str(night, "created"), day - year.last_day, year.newest);
	if (json_int(night, "baseline", 0) != year.newest || (year.nights && json_bool(night, "failed")))
		violation("night %ld is the same as the last, and is not judged so", json_int(night, "id", 0));
	year.newest++;
	year.nights++;
	year.last_day = day;
	year.was_away = false;
}

static void poll_series(void *unused);

/* Suspends the host until shortly before the next run is due, which saves simulating the idle day. */
static void skip_the_day(void)
{
	long to_go = (DAY + 2 * HOUR - 300 - local_seconds(wall_now()) % DAY) % DAY;

	if (to_go < DAY - 2 * HOUR && to_go > HOUR)
		clock_suspend((double)(to_go - HOUR));
}

static void on_nights(struct call *call, const cJSON *nights)
{
	const cJSON *newest = json_first(nights) ? nights->child->prev : NULL;
	bool is_completed = str_equal(json_str(newest, "state"), "completed"),
	     is_new = is_completed && json_int(newest, "id", 0) > year.newest;

	agenda_add(is_completed || !year.nights ? 10 * POLL_INTERVAL : POLL_INTERVAL, poll_series, NULL);
	if (cJSON_GetArraySize(nights) > KEPT + 1)
		violation("%d nights are kept", cJSON_GetArraySize(nights));
	if (is_new)
		check_new_night(newest);
	year.is_over = is_completed && wall_now() > FIRST_MIDNIGHT + (double)DAYS * DAY;
	if (year.is_over || (is_new && chance(0.03))) {
		year.downtime = chance_int(1, 3) * DAY + chance_int(1, 12) * HOUR;
		life_expect_stop();
		loop_signal(SIGTERM);
	} else if (is_new) {
		skip_the_day();
		if (chance(0.1))
			life_crash_at_sync(CRASH_OF_DAEMON, chance_int(1, 12), chance(0.5));
	}
}

static void poll_series(void *unused)
{
	cJSON *params = cJSON_CreateObject();

	json_set_str(params, "name", "nightly");
	if (wall_now() > FIRST_MIDNIGHT + (year.nights ? DAYS + 10.0 : 3) * DAY)
		violation("the series has stopped after night %ld", year.newest);
	if (!year.is_over && !client_call("series", params, NULL, on_nights))
		agenda_add(POLL_INTERVAL, poll_series, NULL);
}

static void submit(void *params)
{
	client_call("submit", params, NULL, NULL);
}

void year_begin(const char *folder)
{
	cJSON *params = options_minimal(folder, project_of_plain_tests(folder, 1, 0));

	gpus_install(1);
	json_set_str(params, "series", "nightly");
	json_set_str(params, "every", "02:30");
	json_set_str(params, "timezone", ZONE);
	json_set_str(params, "before_command", "make");
	json_set_int(params, "keep", KEPT);
	record_allow_removals();
	agenda_add(0.1, submit, params);
	agenda_add(POLL_INTERVAL, poll_series, NULL);
}

bool year_is_over(void)
{
	return year.is_over;
}

double year_downtime(void)
{
	double seconds = year.downtime;

	year.was_away |= seconds > 0;
	year.days_away += (long)(seconds / DAY);
	year.downtime = 0;
	return seconds;
}

void year_report(void)
{
	printf("simulated, a year of a series: %ld nights, with the daemon away for %ld days\n", year.nights,
	       year.days_away);
}
