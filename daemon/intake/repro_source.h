/* repro_source.h - making the shell command that repeats some tests of a stored run. */
#pragma once

#include "daemon/store/documents.h"

/* What has been read of the last run that was asked about. Start with a zeroed one, and keep it for many commands. */
struct repro_source {
	struct scope run;
	struct run_spec spec;
	struct build build;
	struct origins *origins;
	struct strv shell;
};

/* The command holds no secret. The caller frees it. */
char *repro_source_command(struct repro_source *source, struct store *store, struct scope run,
			   const struct strv *nodeids);
void repro_source_drop(struct repro_source *source);
