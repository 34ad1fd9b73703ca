/* advance.h - one cycle of a run: drive its allocations, and record the state that follows. */
#pragma once

#include "daemon/engine/run.h"

/* `reservations` is NULL while no device may be taken. */
void advance_run(struct run *run, struct reservations *reservations);
