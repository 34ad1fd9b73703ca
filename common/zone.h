/* zone.h - named time zones, which GLib looks up. Any thread may call these functions. */
#pragma once

#include "common/err.h"
#include "common/timefmt.h"

/* The functions below treat an unknown zone as UTC, so check a name from a user with this first. */
int zone_check(const char *name, struct err *e);

/* Returns the zone's offset at that instant, in seconds east of UTC. */
long zone_offset(const char *name, long epoch);

/* Returns text such as "Mon 2026-08-17 18:00 CDT", with the seconds unless they are zero. */
struct short_text zone_format(const char *name, double epoch);

/* Returns the zone of a process whose $TZ has this value, or NULL if it is unset. The caller frees the name. */
char *zone_of_user(const char *tz_variable);

/*
 * Converts what the zone's clock reads, in seconds since 1970, to an instant. When clocks go back, a reading occurs
 * twice, and we take the first. When they go forward from 02:00 to 03:00, we take 02:30 to mean 03:30.
 */
double zone_instant(const char *name, long (*offset)(const char *name, long epoch), double reading);

/* Parses a date and time, HH:MM (the next time that the clock reads so), or a duration from `now`. */
int zone_parse_instant(const char *name, const char *text, double now, double *epoch, struct err *e);
