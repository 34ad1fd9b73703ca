#include "common/zone.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/fs.h"
#include "common/text.h"

#define ZONE_FOLDER "/usr/share/zoneinfo/"
enum { LONGEST_NAME = 100 };

int zone_check(const char *name, struct err *e)
{
	SCOPED(str) char *path = xasprintf(ZONE_FOLDER "%s", name);
	char magic[5];

	if (str_equal(name, "UTC"))
		return 0;
	if (strlen(name) <= LONGEST_NAME && *name != '/' && !strstr(name, "..") &&
	    fs_read_small(path, magic, sizeof magic) && str_equal(magic, "TZif"))
		return 0;
	if (!fs_exists(ZONE_FOLDER "UTC"))
		return err_input(e, "time zone '%s' needs zone data, and this machine has none: install tzdata", name);
	return err_input(e, "unknown time zone '%s': use a name under " ZONE_FOLDER ", such as America/Chicago", name);
}

static struct tm local_time(const char *name, long epoch)
{
	/* Rewritten in place: setenv could move the environment under another thread's getenv. */
	static char assignment[LONGEST_NAME + 8] = "TZ=";
	time_t instant = epoch;
	struct tm local = { 0 };

	if (!str_equal(assignment + 3, name)) {
		if (!assignment[3])
			putenv(assignment);
		str_copy(assignment + 3, sizeof assignment - 3, name);
		tzset();
	}
	localtime_r(&instant, &local);
	return local;
}

long zone_offset(const char *name, long epoch)
{
	return local_time(name, epoch).tm_gmtoff;
}

struct short_text zone_format(const char *name, double epoch)
{
	struct tm local = local_time(name, (long)epoch);
	struct short_text out = { "" };

	strftime(out.text, sizeof out.text, local.tm_sec ? "%a %Y-%m-%d %H:%M:%S %Z" : "%a %Y-%m-%d %H:%M %Z", &local);
	return out;
}

char *zone_of_user(const char *tz_variable)
{
	const char *name = tz_variable ? tz_variable + (*tz_variable == ':') : "/etc/localtime";
	char text[256];

	if (*name != '/')
		return xstrdup(str_or(name, "UTC"));
	SCOPED(str) char *file = realpath(name, NULL);
	const char *inside = file ? strstr(file, "/zoneinfo/") : NULL;

	if (inside)
		return xstrdup(inside + strlen("/zoneinfo/"));
	return xstrdup(fs_read_small("/etc/timezone", text, sizeof text) ? str_or(str_trim(text), "UTC") : "UTC");
}

/* A reading that the clock shows twice means the first time; one that it skips, the same distance past the gap. */
static double instant_of_reading(const char *name, double reading)
{
	long before = zone_offset(name, (long)reading - 86400), after = zone_offset(name, (long)reading + 86400);
	bool only_after = zone_offset(name, (long)reading - before) != before &&
			  zone_offset(name, (long)reading - after) == after;

	return reading - (double)(only_after ? after : before);
}

int zone_parse_instant(const char *name, const char *text, double now, double *epoch, struct err *e)
{
	int second_of_day;
	const char *rest = parse_clock_time(text, &second_of_day);
	double seconds;
	bool zoned;

	if (rest && !*rest) {
		double reading = floor((now + (double)zone_offset(name, (long)now)) / 86400) * 86400 + second_of_day;

		*epoch = instant_of_reading(name, reading);
		if (*epoch <= now)
			*epoch = instant_of_reading(name, reading + 86400);
	} else if (parse_datetime(text, epoch, &zoned)) {
		if (!zoned)
			*epoch = instant_of_reading(name, *epoch);
	} else if (parse_duration(text + (*text == '+'), &seconds)) {
		*epoch = now + seconds;
	} else {
		return err_input(e, "'%s' is not a time: use 18:00, '2026-08-17 18:00', 2026-08-17T23:00:00Z or 2h",
				 text);
	}
	return 0;
}
