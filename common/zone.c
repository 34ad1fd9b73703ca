#include "common/zone.h"

#include <dlfcn.h>
#include <glib.h>
#include <pthread.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/text.h"

#define ZONE_FOLDER "/usr/share/zoneinfo/"
#define SHIPPED_ZONES "../share/campaignd/zoneinfo" /* from the folder of the program */
#define GLIB "libglib-2.0.so.0"

static struct {
	__typeof__(g_time_zone_new_identifier) *new_identifier;
	__typeof__(g_time_zone_find_interval) *find_interval;
	__typeof__(g_time_zone_get_offset) *get_offset;
	__typeof__(g_time_zone_get_abbreviation) *get_abbreviation;
	__typeof__(g_time_zone_unref) *unref;
} glib;

/* Linking GLib would slow down the start of every client and worker, and few of them need a zone. */
static void load_glib(void)
{
	void *library = dlopen(GLIB, RTLD_LAZY);

	if (!library)
		return;
	glib.new_identifier = dlsym(library, "g_time_zone_new_identifier");
	glib.find_interval = dlsym(library, "g_time_zone_find_interval");
	glib.get_offset = dlsym(library, "g_time_zone_get_offset");
	glib.get_abbreviation = dlsym(library, "g_time_zone_get_abbreviation");
	glib.unref = dlsym(library, "g_time_zone_unref");
}

static bool has_glib(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_glib);
	return glib.new_identifier;
}

static bool is_utc(const char *name)
{
	return str_equal(name, "UTC") || str_equal(name, "Etc/UTC");
}

static char shipped_zones[PATH_MAX];

/* The link is read and not followed, since an upgrade may have replaced the program. */
static void find_shipped_zones(void)
{
	char program[PATH_MAX] = "";
	const char *slash = readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? strrchr(program, '/') : NULL;

	if (!slash || !realpath(FORMATTED("%.*s/" SHIPPED_ZONES, (int)(slash - program), program), shipped_zones))
		*shipped_zones = '\0';
}

/* The portable folder has zone data of its own, so that a window means the same in every image. */
static bool has_shipped_zones(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_shipped_zones);
	return *shipped_zones;
}

static bool is_zone_file(const char *path)
{
	char magic[5];

	return fs_read_small(path, magic, sizeof magic) && str_equal(magic, "TZif");
}

static bool is_known(const char *name)
{
	if (*name == '/' || strstr(name, ".."))
		return false;
	return (has_shipped_zones() && is_zone_file(FORMATTED("%s/%s", shipped_zones, name))) ||
	       is_zone_file(FORMATTED(ZONE_FOLDER "%s", name));
}

static GTimeZone *open_zone(const char *name)
{
	GTimeZone *shipped = has_shipped_zones() ? glib.new_identifier(FORMATTED("%s/%s", shipped_zones, name)) : NULL;

	return shipped ? shipped : glib.new_identifier(name);
}

int zone_check(const char *name, struct err *e)
{
	if (is_utc(name))
		return 0;
	if (is_known(name))
		return has_glib() ? 0
				  : err_input(e, "time zone '%s' needs " GLIB " 2.68 or later: install libglib2.0-0",
					      name);
	if (!has_shipped_zones() && !fs_exists(ZONE_FOLDER "UTC"))
		return err_input(e, "time zone '%s' needs zone data, and this machine has none: install tzdata", name);
	return err_input(e, "unknown time zone '%s': use a name under %s, such as America/Chicago", name,
			 has_shipped_zones() ? shipped_zones : ZONE_FOLDER);
}

/* Returns the zone's offset from UTC at that instant, and stores its abbreviation, such as "CDT". */
static long look_up(const char *name, long epoch, struct short_text *abbreviation)
{
	/* GLib caches a zone only while it has a reference, so we hold on to the one that was used last. */
	static GTimeZone *last_used;
	GTimeZone *zone = !is_utc(name) && has_glib() ? open_zone(name) : NULL;

	*abbreviation = (struct short_text){ .text = "UTC" };
	if (!zone)
		return 0;
	int interval = glib.find_interval(zone, G_TIME_TYPE_UNIVERSAL, epoch);
	long offset = glib.get_offset(zone, interval);

	str_copy(abbreviation->text, sizeof abbreviation->text, glib.get_abbreviation(zone, interval));
	GTimeZone *previous = __atomic_exchange_n(&last_used, zone, __ATOMIC_ACQ_REL);

	if (previous)
		glib.unref(previous);
	return offset;
}

long zone_offset(const char *name, long epoch)
{
	return look_up(name, epoch, &(struct short_text){ 0 });
}

struct short_text zone_format(const char *name, double epoch)
{
	struct short_text out = { 0 }, abbreviation;
	time_t reading = (long)epoch + look_up(name, (long)epoch, &abbreviation);
	struct tm local = { 0 };

	gmtime_r(&reading, &local);
	local.tm_zone = abbreviation.text;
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

double zone_instant(const char *name, long (*offset)(const char *name, long epoch), double reading)
{
	long before = offset(name, (long)reading - 86400), after = offset(name, (long)reading + 86400);
	bool only_after =
		offset(name, (long)reading - before) != before && offset(name, (long)reading - after) == after;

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

		*epoch = zone_instant(name, zone_offset, reading);
		if (*epoch <= now)
			*epoch = zone_instant(name, zone_offset, reading + 86400);
	} else if (parse_datetime(text, epoch, &zoned)) {
		if (!zoned)
			*epoch = zone_instant(name, zone_offset, *epoch);
	} else if (parse_duration(text + (*text == '+'), &seconds)) {
		*epoch = now + seconds;
	} else {
		return err_input(e, "'%s' is not a time: use 18:00, '2026-08-17 18:00', 2026-08-17T23:00:00Z or 2h",
				 text);
	}
	return 0;
}
