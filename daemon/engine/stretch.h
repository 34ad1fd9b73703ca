/* stretch.h - the periods in which a run is active. */
#pragma once

#include "daemon/engine/run.h"

/* `ended_by` is NULL while it is. */
void stretch_advance(struct run *run, const char *ended_by);
bool stretch_is_open(const struct run *run);
double stretch_active_seconds(const struct run *run);
