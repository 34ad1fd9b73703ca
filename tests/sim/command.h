/* command.h - what a worker runs beside pytest: checks, recoveries, and a cluster host's fingerprint. */
#pragma once

#include "tests/sim/worker.h"

/* What the simulated users give as --recover-command. */
#define BROKEN_CHECK "broken-check" /* it fails on every GPU, until someone mends it */
#define RECOVER_COMMAND "reset-gpu"

void command_start(struct worker *worker, const cJSON *order);
/* A line of the log must not blame a GPU for a check that cannot work. */
void commands_check_blame(const char *line);
void commands_cancel(struct worker *worker);
