/* launch.h - how a run's pytest processes are started, and where they keep their files. */
#pragma once

#include "common/json.h"

struct launch {
	const cJSON *options;
	const cJSON *project;   /* the probe's answer, and `injections` */
	const struct strv *env; /* with the injections */
};

/* A worker's setup message, less what depends on its slot. */
cJSON *launch_setup(const struct launch *launch, const char *temporary, const char *caches);

/* Whether the tests run from the test/ of a PyTorch checkout. */
bool launch_is_in_test_folder(const struct launch *launch);

/* For discovery_init. */
cJSON *launch_discovery_request(const cJSON *project, bool is_session, bool goes_on);

/* A campaign's artifacts, or with a run above 0, that run's. The caller frees these. */
char *artifacts_path(const char *home, long campaign, int run);
char *artifact_path(const char *home, long campaign, int run, const char *name);

/* A run's TMPDIR: short, since tests make Unix sockets there, and local to each host. */
char *temporary_path(const struct strv *env, const char *token, int run);
