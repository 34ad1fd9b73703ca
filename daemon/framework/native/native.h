/* native.h - runs of GoogleTest programs or of ctest. The rest of the daemon's side is NATIVE in framework.h. */
#pragma once

#include "daemon/framework/framework.h"

/*
 * The paths of the --gtest programs, each under the name that it has in ids: its path from the project's folder, or
 * outside that its file's name. NULL for ctest. The caller frees it.
 */
cJSON *native_programs_of(struct project project);

/* `campaignd probe REQUEST`. The request is JSON with the run's `programs` or ctest's `args`, and so is the output. */
int probe_main(const char *argument);

/* `campaignd drive`, the test process that a worker starts. */
int driver_main(void);
