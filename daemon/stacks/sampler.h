/*
 * sampler.h - takes the stacks of the caller's descendants.
 *
 * The caller takes the snapshots, which needs an ancestor. Unwinding may crash or block, so a helper process does that.
 */
#pragma once

#include "common/proctree.h"

/*
 * `only` limits this to one process, and `faulting_thread` to one thread; either may be 0. The helper writes a line of
 * JSON for each process to `link`, and any input on `link` cancels it. Returns why some are missing, or NULL.
 */
const char *sampler_run(int link, pid_t only, pid_t faulting_thread);

/* Why the stacks of a child cannot be taken here, or NULL. The caller frees it. */
char *sampler_self_test(void);

/* The name of our driver's process. It only starts the tests' programs, so its stacks are left out. */
#define DRIVER_NAME "campaign-driver"
