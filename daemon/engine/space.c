#include "daemon/engine/space.h"

#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "daemon/core/room.h"
#include "daemon/loop/background.h"
#include "daemon/loop/disk.h"
#include "daemon/worker/litter.h"
#include "daemon/worker/shm.h"

static const double CHECK_INTERVAL = 1, TOO_OLD = 10, SWEEP_INTERVAL = 5;

struct space {
	const char *lacking;
	bool has_run_out;  /* a test has, and no measurement since has found ample room */
	double doubted_at; /* -INFINITY once that is settled */
	double next_sweep;
	char temporary[]; /* the folder that holds the run's */
};

static struct space *space_of(struct run *run)
{
	size_t length = (size_t)(strrchr(run->temporary, '/') - run->temporary) + 1;

	if (!run->space) {
		run->space = xcalloc(1, sizeof *run->space + length + 1);
		run->space->doubted_at = -INFINITY;
		memcpy(run->space->temporary, run->temporary, length);
	}
	return run->space;
}

static void sweep_folder(void *folder)
{
	litter_sweep(folder);
}

void space_sweep(const struct run *run)
{
	offload(sweep_folder, free, xstrdup(run->temporary));
	offload(sweep_folder, free, run_artifact(run, "caches"));
}

static bool is_short(const struct space *space, struct free_space disk)
{
	return disk.bytes <
	       fmax(room_needed(disk.capacity, space->has_run_out), space->lacking ? 2 * DISK_FULL_BYTES : 0);
}

/* Most tests do without /dev/shm, so it counts only once one has run out of room. */
static void measure(struct run *run, struct space *space)
{
	double since = fmax(mono_now() - CHECK_INTERVAL, space->doubted_at);
	bool is_local = run->record.placement.kind != DEVICE_CLUSTER;
	struct free_space home = disk_free_space(loop.home, since);
	struct free_space temporary = is_local ? disk_free_space(space->temporary, since) : home;
	struct free_space shared = is_local && space->has_run_out ? disk_free_space(shm_folder(), since) : home;

	if (fmin(home.measured_at, fmin(temporary.measured_at, shared.measured_at)) <
	    fmax(space->doubted_at, mono_now() - TOO_OLD))
		return;
	loop.shrinking |= home.bytes < (space->lacking ? 2 : 1) * DISK_FULL_BYTES;
	space->lacking = is_short(space, home)        ? loop.home
			 : is_short(space, temporary) ? run->temporary
			 : is_short(space, shared)    ? shm_folder()
						      : NULL;
	space->has_run_out &= space->lacking != NULL;
	space->doubted_at = -INFINITY;
}

void space_advance(struct run *run)
{
	struct space *space = space_of(run);

	if (run_control(run).intent != INTENT_GO || (!run->holdings && !space->lacking))
		return;
	measure(run, space);
	if (!space->lacking)
		return;
	loop_wake_in(CHECK_INTERVAL);
	if (!run->holdings && mono_now() >= space->next_sweep) {
		space->next_sweep = mono_now() + SWEEP_INTERVAL;
		space_sweep(run);
	}
}

void space_doubt(struct run *run, bool is_certain)
{
	space_of(run)->doubted_at = mono_now();
	run->space->has_run_out = true;
	if (is_certain)
		run->space->lacking = run->temporary;
}

bool space_is_in_doubt(const struct run *run)
{
	return run->space && !isinf(run->space->doubted_at);
}

const char *space_lacking(const struct run *run)
{
	return run->space ? run->space->lacking : NULL;
}
