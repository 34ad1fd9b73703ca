/* pool.h - libuv's thread pool. Each piece of work runs whole, at a seeded later time. */
#pragma once

#include <stdbool.h>

/* Whether the caller is queued work, rather than the loop. */
bool pool_is_caller(void);

/* The present work does not return before `time`. */
void pool_block_until(double time);
