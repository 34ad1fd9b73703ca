/* drive.h - one cycle of a run's allocations and slots: gather the facts, step the machines, and do what they ask. */
#pragma once

#include "daemon/engine/run.h"

/* It also takes more devices, if the run wants them and runs of higher priority have left any. */
void drive_allocations(struct run *run, struct reservations *reservations);
