/* repro.h - a command to paste, which runs some nodes as the campaign did. */
#pragma once

#include "daemon/framework/framework.h"

/* In one process. `origins` may be NULL. The caller frees it. */
char *repro_command(struct project project, const cJSON *origins, const struct strv *nodeids);
