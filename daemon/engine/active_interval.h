/* active_interval.h - the periods in which a run is active. */
#pragma once

#include "daemon/engine/run.h"

/* Call it in each cycle. `ended_by` is NULL while the run is active, and otherwise says why it is not. */
void active_interval_advance(struct run *run, const char *ended_by);
bool active_interval_is_open(const struct run *run);
double active_interval_seconds(const struct run *run);
