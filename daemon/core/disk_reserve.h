/* disk_reserve.h - when a disk counts as full. */
#pragma once

#include <stdbool.h>

enum { DISK_FULL_BYTES = 256 << 10 };

/*
 * The least free space that is not a full disk. More is asked for once a test `has_run_out`: what it wrote is gone
 * again, and only with ample room can it be said to fill the disk by itself.
 */
double disk_reserve_needed(double capacity, bool has_run_out);
