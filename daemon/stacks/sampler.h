/* sampler.h - takes the stacks of the caller's descendants: snapshots here, the rest in a helper with a deadline. */
#pragma once

#include "common/proctree.h"

/*
 * `only` is one of them or 0, and `faulting_thread` one of its threads or 0. The helper writes a line of JSON for each
 * process to `link`, on which any input ends the wait. Returns why some are missing, or NULL.
 */
const char *sampler_run(int link, pid_t only, pid_t faulting_thread);

/* Why the stacks of a child cannot be taken here, or NULL. The caller frees it. */
char *sampler_self_test(void);

/* A process of ours that only runs the tests' programs, and is left out. */
#define DRIVER_NAME "campaign-driver"
