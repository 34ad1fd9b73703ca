/*
 * zone.h - named time zones.
 *
 * The C library knows one zone at a time, so these switch it for the whole process: call them from one thread.
 */
#pragma once

#include "common/err.h"
#include "common/timefmt.h"

/* The C library takes an unknown name for UTC, so a name must pass this before it is used. */
int zone_check(const char *name, struct err *e);

/* Seconds east of UTC at that instant. */
long zone_offset(const char *name, long epoch);

/* "Mon 2026-08-17 18:00 CDT", with seconds if it has any. */
struct short_text zone_format(const char *name, double epoch);

/* The zone that a process with this $TZ (or NULL) lives in. The caller frees it. */
char *zone_of_user(const char *tz_variable);

/* An instant as users write it: a date and time, the next time the clock reads HH:MM, or a duration from `now`. */
int zone_parse_instant(const char *name, const char *text, double now, double *epoch, struct err *e);
