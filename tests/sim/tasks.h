/* tasks.h - the commands that the daemon runs itself. It defines task_start, task_cancel and task_cancel_all. */
#pragma once

#include "tests/sim/project.h"

/* Whether the projects have a GPU build of torch, which tells the plugin when it sees no GPU. */
void tasks_set_gpu_torch(bool has_gpu_build);
bool tasks_have_gpu_torch(void);

/* Returns what the probe of the environment would print. The caller frees it. */
char *tasks_probe_output(const struct project *project);

/* Whether the project still has the revision that a probe wrote to the identity file at `path`. */
bool tasks_identity_holds(const char *path, const struct project *project);

/* Forgets the running commands. Call this when the daemon's process has ended. */
void tasks_reset(void);
