/* timefmt.h - durations and instants as text. Nothing here reads a clock or a time zone. */
#pragma once

#include <stdbool.h>

/* Returned by value, so that it can be used inside a printf. */
struct short_text {
	char text[48];
};

/* Parses "90", "2.5s", "15m", "1h30m", "2d" or "500ms". */
bool parse_duration(const char *text, double *seconds);

/* Returns text such as "0.25s", "42s", "3m 05s" or "1d 3h 48m". */
struct short_text format_duration(double seconds);

/* Returns the time in UTC, with milliseconds unless they are zero. */
struct short_text format_rfc3339(double epoch);

/* Returns text such as "1.5 MB". */
struct short_text format_size(double bytes);

/*
 * "YYYY-MM-DD[(T| )HH:MM[:SS[.fff]]][Z|+HH:MM]". Without an offset, *zoned is false and *epoch is the clock reading
 * taken as UTC.
 */
bool parse_datetime(const char *text, double *epoch, bool *zoned);

/* "H:MM[:SS]", up to 24:00, at the start of `text`. Returns what follows, or NULL. */
const char *parse_clock_time(const char *text, int *second_of_day);
