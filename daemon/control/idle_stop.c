#include "daemon/control/idle_stop.h"

#include "common/clock.h"
#include "daemon/control/request.h"
#include "daemon/loop/log.h"
#include "daemon/service/notifier.h"
#include "proto/job_lock.h"

/* The delay lets the next command of the same job find the daemon still there. */
static const double DELAY = 2, POLL = 0.5;

static struct {
	bool is_enabled, has_begun;
	double since; /* It is INFINITY while the daemon is needed. */
} idle;

void idle_stop_enable(bool is_enabled)
{
	idle.is_enabled = is_enabled;
	idle_stop_postpone();
}

void idle_stop_postpone(void)
{
	idle.since = INFINITY;
}

static bool is_needed(void)
{
	return run_after(NULL) || scheduled_has_work() || connection_count || requests_are_pending() ||
	       notifiers_busy() || loop.outage || job_lock_is_held(loop.home, NULL);
}

void idle_stop_advance(void)
{
	if (!idle.is_enabled || loop.stopping)
		return;
	idle.since = is_needed() ? INFINITY : fmin(idle.since, mono_now());
	loop_wake_in(POLL);
	if (mono_now() < idle.since + DELAY)
		return;
	log_info("a CI job started this daemon, and nothing needs it any more");
	idle.has_begun = true;
	engine_stop();
}

bool idle_stop_has_begun(void)
{
	return idle.has_begun;
}
