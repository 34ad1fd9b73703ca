/* windows.h - the daily windows of this machine, which each campaign either keeps to or not. */
#pragma once

#include "common/json.h"

/* In seconds after midnight, UTC; in order, and within the day. */
void windows_add(int opens, int closes);
bool windows_exist(void);

/* Sets the options that make a run keep to them. */
void windows_to_options(cJSON *options);

/* Times are by the wall clock. */
bool windows_are_open(double time);
double windows_next_opening(double time);
double windows_longest(void);
