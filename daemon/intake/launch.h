/* launch.h - how a run's test processes are started, and where they keep their files. */
#pragma once

#include "daemon/intake/settings.h"

/* A worker's first order, less what depends on its slot. `env` has our injections. */
struct order *launch_setup(struct project project, const struct strv *env, const char *temporary, const char *caches);

/* For discovery_init. */
cJSON *launch_discovery_request(const cJSON *project, const struct settings *settings);

/* A campaign's artifacts, or with a run above 0, that run's. The caller frees these. */
char *artifacts_path(const char *home, long campaign, int run);
char *artifact_path(const char *home, long campaign, int run, const char *name);

/* A run's TMPDIR: short, since tests make Unix sockets there, and local to each host. */
char *temporary_path(const struct strv *env, const char *token, int run);

/*
 * A trial's facts may have a `variation`: `env` and `python`, which reach its test processes but no check or probe, a
 * `timeout`, and the variables to `survey`. This says whether it has one of the first two.
 */
bool launch_is_varied(const cJSON *variation);
