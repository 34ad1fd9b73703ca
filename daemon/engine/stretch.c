#include "daemon/engine/stretch.h"

#include "common/clock.h"

static const double SAVE_INTERVAL = 2;

struct stretch {
	long row;               /* 0 between two */
	double began, saved_at; /* monotonic */
	double earlier_seconds;
};

bool stretch_is_open(const struct run *run)
{
	return run->stretch && run->stretch->row;
}

double stretch_active_seconds(const struct run *run)
{
	SCOPED(json) cJSON *stored = stretch_is_open(run) ? NULL : store_activity(loop.store, run->scope);

	return stored ? json_num(stored, "seconds", 0)
		      : run->stretch->earlier_seconds + mono_now() - run->stretch->began;
}

void stretch_advance(struct run *run, const char *ended_by)
{
	struct stretch *stretch = run->stretch = run->stretch ? run->stretch : xcalloc(1, sizeof *stretch);
	double now = mono_now();

	if (!ended_by && !stretch->row) {
		double earlier = stretch_active_seconds(run);

		*stretch =
			(struct stretch){ store_begin_stretch(loop.store, run->scope, wall_now()), now, now, earlier };
	} else if (stretch->row && (ended_by || now >= stretch->saved_at + SAVE_INTERVAL)) {
		store_update_stretch(loop.store, stretch->row, now - stretch->began, ended_by);
		stretch->saved_at = now;
		run_edit(run); /* for its slots' seconds */
	}
	if (ended_by)
		stretch->row = 0;
	else
		loop_wake_in(stretch->saved_at + SAVE_INTERVAL - now);
}
