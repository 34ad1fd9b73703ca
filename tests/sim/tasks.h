/* tasks.h - the commands that the daemon runs itself. It defines task_start, task_cancel and task_cancel_all. */
#pragma once

#include "tests/sim/project.h"

void tasks_set_gpu_torch(bool has_gpu_build);

/* What the probe prints. The caller frees it. */
char *tasks_probe_output(const struct project *project);

/* Whether the project is as the probe that wrote that file found it. */
bool tasks_identity_holds(const char *path, const struct project *project);

/* The daemon's process is gone. */
bool tasks_have_gpu_torch(void);
void tasks_reset(void);
