/* repro.h - the shell command that runs some pytest tests as the campaign did. */
#pragma once

#include "daemon/framework/framework.h"

/* The caller frees it. */
char *repro_command(const struct repro_facts *facts, const struct strv *nodeids);
