/*
 * command.h - the commands that a worker runs besides pytest: GPU checks, GPU recoveries, and the probe of a cluster
 * host's environment.
 */
#pragma once

#include "tests/sim/worker.h"

/*
 * What simulated users give as --smoke-command and --recover-command. BROKEN_CHECK fails on every GPU early in a seed,
 * and works later, as if someone had fixed it.
 */
#define BROKEN_CHECK "broken-check"
#define RECOVER_COMMAND "reset-gpu"

void command_start(struct worker *worker, const cJSON *order);
/* Fails the seed if this line of a campaign's log says that a GPU is fenced because of BROKEN_CHECK. */
void commands_check_blame(const char *line);
void commands_cancel(struct worker *worker);
