#include "daemon/core/disk_reserve.h"

#include <math.h>

enum { AMPLE_BYTES = 64 << 20, AMPLE_SHARE = 4 };

double disk_reserve_needed(double capacity, bool has_run_out)
{
	return has_run_out ? fmax(DISK_FULL_BYTES, fmin(AMPLE_BYTES, capacity / AMPLE_SHARE)) : DISK_FULL_BYTES;
}

bool disk_is_full(double free_bytes, double capacity, bool has_run_out, bool was_full)
{
	return free_bytes < fmax(disk_reserve_needed(capacity, has_run_out), was_full ? 2 * DISK_FULL_BYTES : 0);
}
