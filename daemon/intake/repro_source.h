/* repro_source.h - making the shell command that repeats some tests of a stored run. */
#pragma once

#include "daemon/framework/framework.h"
#include "daemon/store/documents.h"

/* What has been read of the last run that was asked about. Start with a zeroed one, and keep it for many commands. */
struct repro_source {
	struct scope run;
	struct run_spec spec;
	struct build build;
	struct origins *origins;
	struct strv shell;
	char *user_home, *temporary; /* The submitter's HOME and TMPDIR, or NULL. */
	int gpus;                    /* See repro_source_find_gpus. */
};

/* Reads the run, unless it is the one that was read last. The facts point into `source`. */
void repro_source_load(struct repro_source *source, struct store *store, struct scope run);
struct repro_facts repro_source_facts(const struct repro_source *source);

/* Finds the facts' `gpus` for a command that ends with this test. The run must have been loaded. */
void repro_source_find_gpus(struct repro_source *source, struct store *store, const char *nodeid);

/* For a caller that sets the run's variables itself. Later commands set only those of a file group. */
void repro_source_forget_variables(struct repro_source *source);

/* The command holds no secret. The caller frees it. */
char *repro_source_command(struct repro_source *source, struct store *store, struct scope run,
			   const struct strv *nodeids);
void repro_source_drop(struct repro_source *source);
