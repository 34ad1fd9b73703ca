/* launch.h - how a run's test processes are started, and where they keep their files. */
#pragma once

#include "daemon/core/devices.h"
#include "daemon/core/grouping.h"
#include "daemon/intake/settings.h"

struct launch {
	struct project project;
	const struct variation *variation; /* It is empty unless the run is a trial. */
	int gpus;                          /* How many the campaign uses. */
	const char *temporary, *caches;
};

/* A worker's first order, without the parts that depend on its slot. The caller frees it. */
struct order *launch_setup(const struct launch *launch);

/* The variables that limit a process's thread pools, except those that `env` sets already, as an object. */
cJSON *launch_thread_variables(const struct strv *env, int threads);

/* What discovery is to collect. It points into `plan`, so it is not to be dropped. */
struct collect_request launch_discovery_request(const struct run_plan *plan, const struct settings *settings);

/* How discovery is to sort the files. It points into `plan` and `settings`. */
struct grouping_rules launch_grouping_rules(const struct run_plan *plan, const struct settings *settings,
					    const struct placement *placement);

/* How many GPUs discovery must hold, of the `most` that the run may use, to collect each file with its own number. */
int launch_discovery_gpus(const struct run_plan *plan, const struct settings *settings, int most);

/* The folder of a campaign's files, or with a run above 0 of that run's; and one file there. The caller frees these. */
char *artifacts_path(const char *home, long campaign, int run);
char *artifact_path(const char *home, long campaign, int run, const char *name);

/* A run's temporary folder. It is local to each host, and its path is short because tests make Unix sockets there. */
char *temporary_path(const struct strv *env, const char *token, int run);
