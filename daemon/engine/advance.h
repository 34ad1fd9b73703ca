/* advance.h - one cycle of a run: drive its allocations, and record the state that follows. */
#pragma once

#include "daemon/engine/run.h"

/* `reservations` is NULL while no device may be taken. */
void advance_run(struct run *run, struct reservations *reservations);

/* Whether anything of the run or its trials is alive, or a post-run step is still to be done. */
bool run_has_processes(const struct run *run);
