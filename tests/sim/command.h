/* command.h - what a worker runs beside pytest: checks, recoveries, and a cluster host's fingerprint. */
#pragma once

#include "tests/sim/worker.h"

/* What the simulated users give as --recover-command. */
#define RECOVER_COMMAND "reset-gpu"

void command_start(struct worker *worker, const cJSON *order);
void commands_cancel(struct worker *worker);
