/* repro.h - a command to paste, which runs some nodes as the campaign did. */
#pragma once

#include "daemon/intake/launch.h"

/* In one process. `origins` may be NULL, and launch->env is not used. The caller frees it. */
char *repro_command(const struct launch *launch, const cJSON *origins, const struct strv *nodeids);
