/* history.h - one test's attempts and earlier outcomes, and the command that runs it again. */
#pragma once

#include "daemon/triage/signature.h"

/* Makes the answer of `show`. */
cJSON *history_of_node(struct store *store, struct scope scope, long node, struct err *e);

/* Keeps the settings of the last run that was asked about, so that many tests need one read. Start with it zeroed. */
struct repro_source {
	struct scope run;
	cJSON *row, *project, *origins;
};

/* Returns the shell command that runs the test with the settings of `run`. The caller frees it. */
char *repro_from(struct repro_source *source, struct store *store, struct scope run, const char *nodeid);
void repro_source_drop(struct repro_source *source);
