/* windows.h - the daily time windows of this machine. A campaign has either all of them or none. */
#pragma once

#include "common/json.h"

/* The times are seconds after midnight in UTC. Add the windows in order; none may pass midnight. */
void windows_add(int opens, int closes);
bool windows_exist(void);

/* Adds the windows to the options of a run. */
void windows_to_options(cJSON *options);

/* These take and return times by the wall clock. */
bool windows_are_open(double time);
double windows_next_opening(double time);
double windows_longest(void);
