/* history.h - one node across attempts and campaigns. */
#pragma once

#include "daemon/triage/signature.h"

/* As `show` prints it. */
cJSON *history_of_node(struct store *store, struct scope scope, long node, struct err *e);

/* With the settings of that run. The caller frees it. */
char *repro_of_node(struct store *store, struct scope run, const char *nodeid);

/* The same for many nodes of a run. */
struct repro_source {
	struct scope run;
	cJSON *row, *project, *origins;
};
char *repro_from(struct repro_source *source, struct store *store, struct scope run, const char *nodeid);
void repro_source_drop(struct repro_source *source);
