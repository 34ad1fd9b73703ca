/* launch.h - how a run's pytest processes are started: by a worker, or by hand to reproduce a failure. */
#pragma once

#include "common/json.h"

struct launch {
	const cJSON *options;
	const cJSON *project;   /* the probe's answer, and `injections` */
	const struct strv *env; /* with the injections */
};

/* A worker's setup message, less what depends on its slot. */
cJSON *launch_setup(const struct launch *launch, const char *temporary, const char *caches);

/* A shell command that runs these nodes in one process. `env` is not used. The caller frees it. */
char *launch_repro(const struct launch *launch, const struct strv *nodeids);

/* A campaign's artifacts, or with a run above 0, that run's. The caller frees these. */
char *artifacts_path(const char *home, long campaign, int run);
char *artifact_path(const char *home, long campaign, int run, const char *name);

/* A run's TMPDIR: short, since tests make Unix sockets there, and local to each host. */
char *temporary_path(const struct strv *env, const char *token, int run);
