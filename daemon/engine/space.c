#include "daemon/engine/space.h"

#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "daemon/loop/disk.h"
#include "daemon/worker/scratch.h"

static const double CHECK_INTERVAL = 1, TOO_OLD = 10;

struct space {
	const char *lacking;
	double doubted_at; /* -INFINITY once that is settled */
	char temporary[];  /* the folder that holds the run's */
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

void space_advance(struct run *run)
{
	struct space *space = space_of(run);

	if (run_control(run).intent != INTENT_GO || (!run->holdings && !space->lacking))
		return;
	double since = fmax(mono_now() - CHECK_INTERVAL, space->doubted_at),
	       needed = (space->lacking ? 2 : 1) * DISK_FULL_BYTES;
	struct free_space home = disk_free_space(loop.home, since);
	struct free_space temporary =
		run->record.placement.kind == DEVICE_CLUSTER ? home : disk_free_space(space->temporary, since);

	if (fmin(home.measured_at, temporary.measured_at) >= fmax(space->doubted_at, mono_now() - TOO_OLD)) {
		loop.shrinking |= home.bytes < needed;
		space->lacking = home.bytes < needed ? loop.home : temporary.bytes < needed ? run->temporary : NULL;
		space->doubted_at = -INFINITY;
	}
	if (space->lacking)
		loop_wake_in(CHECK_INTERVAL);
}

void space_doubt(struct run *run, bool is_certain)
{
	space_of(run)->doubted_at = mono_now();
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
