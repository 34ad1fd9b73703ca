#include "daemon/engine/disk_space.h"

#include "common/clock.h"
#include "daemon/core/disk_reserve.h"
#include "daemon/engine/run_private.h"
#include "daemon/loop/background.h"
#include "daemon/loop/disk.h"
#include "daemon/worker/shm.h"
#include "daemon/worker/tmp_gc.h"

static const double CHECK_INTERVAL = 1, TOO_OLD = 10, SWEEP_INTERVAL = 5;

struct disk_space {
	const char *full_folder;
	bool has_run_out; /* A test has run out of space, and no measurement since has found ample space. */
	double failed_at; /* when it did; -INFINITY once the disks have been measured again */
	double next_sweep;
};

static struct disk_space *disk_space_of(struct run *run)
{
	if (!run->disk_space) {
		run->disk_space = xcalloc(1, sizeof *run->disk_space);
		run->disk_space->failed_at = -INFINITY;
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

static bool is_short(const struct disk_space *space, struct free_space disk)
{
	return disk_is_full(disk.bytes, disk.capacity, space->has_run_out, space->full_folder);
}

/* Most tests do without /dev/shm, so it counts only once one has run out of space. */
static void measure(struct run *run, struct disk_space *space)
{
	double since = fmax(mono_now() - CHECK_INTERVAL, space->failed_at);
	SCOPED(str) char *base = xstrndup(run->temporary, (size_t)(strrchr(run->temporary, '/') - run->temporary) + 1);
	bool is_local = !pool_is_remote(&run->pool);
	struct free_space home = disk_free_space(loop.home, since);
	struct free_space temporary = is_local ? disk_free_space(base, since) : home;
	struct free_space shared = is_local && space->has_run_out ? disk_free_space(shm_folder(), since) : home;

	if (fmin(home.measured_at, fmin(temporary.measured_at, shared.measured_at)) <
	    fmax(space->failed_at, mono_now() - TOO_OLD))
		return;
	loop.shrinking |= home.bytes < (space->full_folder ? 2 : 1) * DISK_FULL_BYTES;
	space->full_folder = is_short(space, home)        ? loop.home
			     : is_short(space, temporary) ? run->temporary
			     : is_short(space, shared)    ? shm_folder()
							  : NULL;
	space->has_run_out &= space->full_folder != NULL;
	space->failed_at = -INFINITY;
}

void disk_space_advance(struct run *run)
{
	struct disk_space *space = disk_space_of(run);

	if (run_control(run).intent != INTENT_GO || (!run->allocations && !space->full_folder))
		return;
	measure(run, space);
	if (!space->full_folder)
		return;
	loop_wake_in(CHECK_INTERVAL);
	if (!run->allocations && mono_now() >= space->next_sweep) {
		space->next_sweep = mono_now() + SWEEP_INTERVAL;
		disk_space_sweep(run);
	}
}

void disk_space_note_failure(struct run *run, bool is_certain)
{
	disk_space_of(run)->failed_at = mono_now();
	run->disk_space->has_run_out = true;
	if (is_certain)
		run->disk_space->full_folder = run->temporary;
}

bool disk_space_awaits_measurement(const struct run *run)
{
	return run->disk_space && !isinf(run->disk_space->failed_at);
}

const char *disk_space_full_folder(const struct run *run)
{
	return run->disk_space ? run->disk_space->full_folder : NULL;
}
