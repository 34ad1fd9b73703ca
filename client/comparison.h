/* comparison.h - prints the differences between campaigns: compare, --baseline, and the nights of a series. */
#pragma once

#include "client/screen.h"

renderer put_comparison, put_parity, put_baseline, put_series;

/* Prints the list of tests in the member `key`, if it has any. A long list is summed up by file. */
void put_test_list(struct screen *screen, const cJSON *from, const char *key, const char *title, enum style style);

/* Prints the list `not_run_tests`, which the console of a CI job adds to a status. */
renderer put_tests_not_run;

/* Prints a JSON value, or `absent` if there is none. */
void put_value(struct screen *screen, const cJSON *value, const char *absent);

/* Prints a line "key: a -> b" for each difference between two environments. */
void put_differences(struct screen *screen, const cJSON *differences);

/* Returns "night 12, " and its local time, from two members of the object; or "-" if it has no such night. */
struct short_text format_night(const cJSON *object, const char *night_key, const char *time_key);
