/* windows.h - the daily time windows of this machine. A campaign has either all of them or none. */
#pragma once

#include "common/json.h"

/* The times are seconds after midnight in UTC. Add the windows in order; none may pass midnight. */
void windows_add(int opens, int closes);
bool windows_exist(void);

/* Adds one to three short windows, just after midnight. */
void windows_generate(void);

/* Adds the windows to the options of a run. */
void windows_to_options(cJSON *options);

/* These take and return times by the wall clock. */
bool windows_are_open(double time);
double windows_next_opening(double time);
double windows_longest(void);

/*
 * Returns when work must be interrupted in the window that is open at `time`: 40 s before it closes, or for the last
 * eighth of a short window. If none is open, it returns -INFINITY.
 */
double windows_stop_time(double time);
