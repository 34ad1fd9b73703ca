/* pool.h - replaces libuv's thread pool. Each work item runs without interruption, after a random delay. */
#pragma once

#include <stdbool.h>

/* Whether the caller is inside a work item, rather than on the daemon's loop. */
bool pool_is_caller(void);

/* Delays the completion of the running work item until `time`, as a blocked system call would. */
void pool_block_until(double time);
