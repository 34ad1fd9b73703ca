#include "daemon/engine/disk_space.h"

#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "daemon/core/disk_reserve.h"
#include "daemon/loop/background.h"
#include "daemon/loop/disk.h"
#include "daemon/worker/shm.h"
#include "daemon/worker/tmp_gc.h"

static const double CHECK_INTERVAL = 1, TOO_OLD = 10, SWEEP_INTERVAL = 5;

struct disk_space {
	const char *lacking;
	bool has_run_out;  /* a test has, and no measurement since has found ample room */
	double doubted_at; /* -INFINITY once that is settled */
	double next_sweep;
	char temporary[]; /* the folder that holds the run's */
};

static struct disk_space *disk_space_of(struct run *run)
{
	size_t length = (size_t)(strrchr(run->temporary, '/') - run->temporary) + 1;

	if (!run->disk_space) {
		run->disk_space = xcalloc(1, sizeof *run->disk_space + length + 1);
		run->disk_space->doubted_at = -INFINITY;
		memcpy(run->disk_space->temporary, run->temporary, length);
	}
	return run->disk_space;
}

static void sweep_folder(void *folder)
{
	tmp_gc_sweep(folder);
}

void disk_space_sweep(const struct run *run)
{
	offload(sweep_folder, free, xstrdup(run->temporary));
	offload(sweep_folder, free, run_artifact(run, "caches"));
}

static bool is_short(const struct disk_space *disk_space, struct free_space disk)
{
	return disk.bytes < fmax(disk_reserve_needed(disk.capacity, disk_space->has_run_out),
				 disk_space->lacking ? 2 * DISK_FULL_BYTES : 0);
}

/* Most tests do without /dev/shm, so it counts only once one has run out of room. */
static void measure(struct run *run, struct disk_space *disk_space)
{
	double since = fmax(mono_now() - CHECK_INTERVAL, disk_space->doubted_at);
	bool is_local = run->record.placement.kind != DEVICE_CLUSTER;
	struct free_space home = disk_free_space(loop.home, since);
	struct free_space temporary = is_local ? disk_free_space(disk_space->temporary, since) : home;
	struct free_space shared = is_local && disk_space->has_run_out ? disk_free_space(shm_folder(), since) : home;

	if (fmin(home.measured_at, fmin(temporary.measured_at, shared.measured_at)) <
	    fmax(disk_space->doubted_at, mono_now() - TOO_OLD))
		return;
	loop.shrinking |= home.bytes < (disk_space->lacking ? 2 : 1) * DISK_FULL_BYTES;
	disk_space->lacking = is_short(disk_space, home)        ? loop.home
			      : is_short(disk_space, temporary) ? run->temporary
			      : is_short(disk_space, shared)    ? shm_folder()
								: NULL;
	disk_space->has_run_out &= disk_space->lacking != NULL;
	disk_space->doubted_at = -INFINITY;
}

void disk_space_advance(struct run *run)
{
	struct disk_space *disk_space = disk_space_of(run);

	if (run_control(run).intent != INTENT_GO || (!run->allocations && !disk_space->lacking))
		return;
	measure(run, disk_space);
	if (!disk_space->lacking)
		return;
	loop_wake_in(CHECK_INTERVAL);
	if (!run->allocations && mono_now() >= disk_space->next_sweep) {
		disk_space->next_sweep = mono_now() + SWEEP_INTERVAL;
		disk_space_sweep(run);
	}
}

void disk_space_doubt(struct run *run, bool is_certain)
{
	disk_space_of(run)->doubted_at = mono_now();
	run->disk_space->has_run_out = true;
	if (is_certain)
		run->disk_space->lacking = run->temporary;
}

bool disk_space_is_in_doubt(const struct run *run)
{
	return run->disk_space && !isinf(run->disk_space->doubted_at);
}

const char *disk_space_lacking(const struct run *run)
{
	return run->disk_space ? run->disk_space->lacking : NULL;
}
