#include "tests/sim/disk.h"

#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "common/fs.h"
#include "tests/sim/pool.h"
#include "tests/sim/trace.h"

/* When each kind of trouble ends or last ended, or 0 if it has never begun. */
static double ends_at[DISK_TROUBLE_COUNT];
static int scratch_full_periods;

void disk_begin_trouble(enum disk_trouble trouble, double seconds)
{
	if (trouble == SCRATCH_FULL && !disk_has(trouble))
		scratch_full_periods++;
	ends_at[trouble] = fmax(ends_at[trouble], mono_now() + seconds);
}

void disk_end_trouble(enum disk_trouble trouble)
{
	ends_at[trouble] = fmin(ends_at[trouble], mono_now());
}

bool disk_had(enum disk_trouble trouble, double time)
{
	return ends_at[trouble] > fmax(time, 0);
}

bool disk_has(enum disk_trouble trouble)
{
	return disk_had(trouble, mono_now());
}

bool disk_had_outage(double time)
{
	return disk_had(DISK_FULL, time) || disk_had(LONG_LOCK, time);
}

bool disk_had_delay(double time)
{
	return disk_had_outage(time) || disk_had(BRIEF_LOCK, time);
}

int disk_scratch_full_period(void)
{
	return disk_has(SCRATCH_FULL) ? scratch_full_periods : 0;
}

double fs_free_space(const char *path)
{
	if (!pool_is_caller())
		violation("free space is read on the loop, where a hung mount would freeze the daemon");
	pool_block_until(ends_at[HUNG_MOUNT]);
	return disk_has(DISK_FULL) || (disk_has(SCRATCH_FULL) && strstr(path, "/scratch/")) ? 0 : 1e11;
}
