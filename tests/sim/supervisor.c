#include "tests/sim/supervisor.h"

#include "common/text.h"
#include "tests/sim/chance.h"
#include "tests/sim/faults.h"
#include "tests/sim/life.h"
#include "tests/sim/loop.h"
#include "tests/sim/pauses.h"
#include "tests/sim/time_limits.h"
#include "tests/sim/trace.h"
#include "tests/sim/user.h"
#include "tests/sim/windows.h"
#include "tests/sim/worker.h"

static const double SHORTEST_SUSPEND = 60, LONGEST_STOP = 120;

static double longest_wait, interval;
static bool may_suspend, is_done;

static void fail_for_slow_stop(void *unused)
{
	violation("the daemon does not stop");
}

static void finish(void)
{
	record_audit();
	is_done = true;
	life_expect_stop();
	loop_signal(SIGTERM);
	agenda_add(LONGEST_STOP, fail_for_slow_stop, NULL);
}

static void resume_if_stopped(struct run *run)
{
	if ((run->state != RUN_PAUSED && run->state != RUN_HALTED) || chance(0.3))
		return;
	cJSON *params = params_for(run, true);

	/* A resume without the option must leave the run halted. */
	if (str_equal(run->reason, "environment_changed") && chance(0.7)) {
		json_set_bool(params, "accept_environment", true);
		run->changes_accepted++;
	}
	pauses_send_resume(run, params);
}

static void suspend_until_opening(void)
{
	double closed_for = windows_next_opening(wall_now()) - wall_now();

	if (!may_suspend || workers || windows_are_open(wall_now()) || closed_for < SHORTEST_SUSPEND)
		return;
	trace("the host sleeps for %.0f s", closed_for - 3);
	clock_suspend(closed_for - 3);
}

static void check_progress(const struct run *live)
{
	if (mono_now() < record_last_progress() + longest_wait)
		return;
	if (live)
		violation("%s %ld:%d never ends: it is %s (%s)", live->is_bisection ? "bisection" : "run",
			  live->campaign, live->number, run_state_name(live->state), str_or(live->reason, "no reason"));
	if (calls)
		violation("a call of %s is never answered", calls->method);
	if (workers)
		violation("worker %d outlives every run", workers->pid);
}

static void poll_runs(void *unused)
{
	const struct run *live = NULL;

	if (!life_is_on()) {
		agenda_add(interval, poll_runs, NULL);
		return;
	}
	record_reload_runs();
	LIST_EACH(run, runs) {
		live = run_state_is_live(run->state) ? run : live;
		time_limits_check_state(run);
		resume_if_stopped(run);
		if (str_equal(run->reason, "window_closed"))
			suspend_until_opening();
	}
	check_progress(live);
	if (!live && !calls && !workers && user_is_done() && faults_are_over())
		finish();
	else
		agenda_add(interval, poll_runs, NULL);
}

void supervisor_begin(double timeout, bool suspends)
{
	longest_wait = timeout;
	interval = timeout / 2000;
	may_suspend = suspends;
	agenda_add(interval, poll_runs, NULL);
}

bool supervisor_is_done(void)
{
	return is_done;
}
