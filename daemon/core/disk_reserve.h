/* disk_reserve.h - when a disk counts as full. */
#pragma once

#include <stdbool.h>

enum { DISK_FULL_BYTES = 256 << 10 };

/*
 * The free space below which a disk is full. Once a test `has_run_out`, we ask for more: the files that it wrote are
 * gone again, so we can blame the test for filling the disk only if there was ample space before it.
 */
double disk_reserve_needed(double capacity, bool has_run_out);

/* A disk that `was_full` needs twice the least space, so that a run does not stop and start at the threshold. */
bool disk_is_full(double free_bytes, double capacity, bool has_run_out, bool was_full);
