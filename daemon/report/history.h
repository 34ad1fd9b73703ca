/* history.h - one test's attempts and earlier outcomes, and the command that runs it again. */
#pragma once

#include "daemon/intake/repro_source.h"
#include "daemon/triage/signature.h"

/* Makes the answer of `show`. */
cJSON *history_of_test(struct store *store, struct scope scope, long node, struct err *e);

/* Returns the shell command that runs the test with the settings of `run`. The caller frees it. */
char *repro_from(struct repro_source *source, struct store *store, struct scope run, const char *nodeid);
