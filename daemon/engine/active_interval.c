#include "daemon/engine/active_interval.h"

#include "common/clock.h"
#include "daemon/engine/run_private.h"

static const double SAVE_INTERVAL = 2;

struct active_interval {
	long row;               /* its id in the store; 0 while the run is not active */
	double began, saved_at; /* monotonic */
	double earlier_seconds;
};

bool active_interval_is_open(const struct run *run)
{
	return run->active_interval && run->active_interval->row;
}

double active_interval_seconds(const struct run *run)
{
	SCOPED(json) cJSON *stored = active_interval_is_open(run) ? NULL : store_activity(loop.store, run->scope);

	return stored ? json_num(stored, "seconds", 0)
		      : run->active_interval->earlier_seconds + mono_now() - run->active_interval->began;
}

void active_interval_advance(struct run *run, const char *ended_by)
{
	if (!run->active_interval)
		run->active_interval = xcalloc(1, sizeof *run->active_interval);
	struct active_interval *interval = run->active_interval;
	double now = mono_now();

	if (!ended_by && !interval->row) {
		double earlier = active_interval_seconds(run);

		*interval = (struct active_interval){ .row = store_begin_interval(loop.store, run->scope, wall_now()),
						      .began = now,
						      .saved_at = now,
						      .earlier_seconds = earlier };
	} else if (interval->row && (ended_by || now >= interval->saved_at + SAVE_INTERVAL)) {
		store_update_interval(loop.store, interval->row, now - interval->began, ended_by);
		interval->saved_at = now;
		run_edit(run); /* This saves the slots' seconds, which are in the record. */
	}
	if (ended_by)
		interval->row = 0;
	else
		loop_wake_in(interval->saved_at + SAVE_INTERVAL - now);
}
