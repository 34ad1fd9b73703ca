#include "daemon/engine/active_interval.h"

#include "common/clock.h"

static const double SAVE_INTERVAL = 2;

struct active_interval {
	long row;               /* 0 between two */
	double began, saved_at; /* monotonic */
	double earlier_seconds;
};

bool active_interval_is_open(const struct run *run)
{
	return run->active_interval && run->active_interval->row;
}

double active_interval_active_seconds(const struct run *run)
{
	SCOPED(json) cJSON *stored = active_interval_is_open(run) ? NULL : store_activity(loop.store, run->scope);

	return stored ? json_num(stored, "seconds", 0)
		      : run->active_interval->earlier_seconds + mono_now() - run->active_interval->began;
}

void active_interval_advance(struct run *run, const char *ended_by)
{
	struct active_interval *active_interval = run->active_interval =
		run->active_interval ? run->active_interval : xcalloc(1, sizeof *active_interval);
	double now = mono_now();

	if (!ended_by && !active_interval->row) {
		double earlier = active_interval_active_seconds(run);

		*active_interval =
			(struct active_interval){ .row = store_begin_interval(loop.store, run->scope, wall_now()),
						  .began = now,
						  .saved_at = now,
						  .earlier_seconds = earlier };
	} else if (active_interval->row && (ended_by || now >= active_interval->saved_at + SAVE_INTERVAL)) {
		store_update_interval(loop.store, active_interval->row, now - active_interval->began, ended_by);
		active_interval->saved_at = now;
		run_edit(run); /* for its slots' seconds */
	}
	if (ended_by)
		active_interval->row = 0;
	else
		loop_wake_in(active_interval->saved_at + SAVE_INTERVAL - now);
}
