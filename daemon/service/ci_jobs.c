#include "daemon/service/ci_jobs.h"

#include "common/clock.h"
#include "daemon/engine/kill.h"
#include "proto/job_lock.h"

/* The machine's next job may start within seconds, so tests get less time to tear down than after `cancel`. */
static const double LOCK_POLL = 0.5, TIME_TO_TEAR_DOWN = 2;

/* A run that is still live, although its job has ended. */
struct orphan {
	struct orphan *next;
	struct scope scope;
	double kill_at; /* It is INFINITY once its processes have been killed. */
};

static struct orphan *orphans;

bool ci_job_has_ended(const struct run_spec *spec)
{
	if (!spec->tied_to)
		return false;
	loop_wake_in(LOCK_POLL);
	return !job_lock_is_held(loop.home, spec->tied_to);
}

static bool is_orphan(const struct run *run)
{
	LIST_EACH(orphan, orphans)
		if (run_is_named(run, orphan->scope))
			return true;
	return false;
}

static void advance_orphan(struct orphan *orphan)
{
	struct run *run = run_find(orphan->scope);

	if (!run) {
		LIST_UNLINK(orphans, orphan);
		free(orphan);
	} else if (mono_now() >= orphan->kill_at) {
		run_kill_processes(run);
		orphan->kill_at = INFINITY;
	} else {
		loop_wake_in(orphan->kill_at - mono_now());
	}
}

void ci_jobs_advance(void)
{
	RUN_EACH(run) {
		if (run_view(run).parent || is_orphan(run) || !ci_job_has_ended(run_view(run).spec))
			continue;
		run_log(run, CI_JOB_HAS_ENDED);
		run_steer(run, CONTROL_CANCEL, 0);
		orphans = NEW(struct orphan, .next = orphans, .scope = run_scope(run),
			      .kill_at = mono_now() + TIME_TO_TEAR_DOWN);
	}
	LIST_EACH(orphan, orphans)
		advance_orphan(orphan);
}
