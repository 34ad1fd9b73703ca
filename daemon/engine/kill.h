/* kill.h - ends a run's test processes without leaving them time to tear down. */
#pragma once

#include "daemon/engine/run.h"

/* The run must have been cancelled before, so that it starts no others. Its trials are included. */
void run_kill_processes(const struct run *run);
