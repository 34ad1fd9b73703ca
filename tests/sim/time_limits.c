#include "tests/sim/time_limits.h"

#include <math.h>

#include "tests/sim/agenda.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"
#include "tests/sim/verdicts.h"

/* A worker learns of its stop by a message, and the last commits and the exit of the workers take a moment too. */
static const double DELAY = 1;

static bool expects_punctuality;

static double limit_of(const struct run *run)
{
	return json_num(run->options, "time_limit", 0);
}

bool time_limits_apply(const struct run *run)
{
	return limit_of(run) > 0;
}

/* The limit began a little before the run was created, so this is the latest that the manual allows. */
static double stop_time(const struct run *run)
{
	return run->created + limit_of(run) - fmin(40, limit_of(run) / 8);
}

void time_limits_expect_punctuality(void)
{
	expects_punctuality = true;
}

void time_limits_check_running(const struct execution *execution)
{
	const struct run *run = execution->run;

	if (time_limits_apply(run) && execution->outcome == OUTCOME_PENDING && wall_now() > stop_time(run) + DELAY)
		violation("%s runs after the time limit of run %ld:%d", execution->test->nodeid, run->campaign,
			  run->number);
}

void time_limits_check_state(const struct run *run)
{
	if (expects_punctuality && time_limits_apply(run) && run->state < RUN_HALTED &&
	    wall_now() > run->created + limit_of(run) + DELAY)
		violation("run %ld:%d is still %s after its time limit", run->campaign, run->number,
			  run_state_name(run->state));
}

static bool has_failed(const struct run *run, const struct test *test)
{
	LIST_EACH(execution, test->executions)
		if (execution->run == run && outcome_is_failure(execution->outcome))
			return true;
	return false;
}

void time_limits_check_not_run(const struct run *run, struct test *test)
{
	tally("checked", "not run");
	if (!time_limits_apply(run))
		violation("%s is not_run in run %ld:%d, which has no time limit", test->nodeid, run->campaign,
			  run->number);
	/* A fault may lose a failure before it is stored, or be to blame for it. */
	if (test_record_of(run, test)->tries || (expects_punctuality && has_failed(run, test)))
		violation("%s has failed in run %ld:%d, and is called not_run", test->nodeid, run->campaign,
			  run->number);
}

bool time_limits_take_verdict(const struct run *run, struct test *test, enum outcome verdict)
{
	const struct test_record *recorded = test_record_of(run, test);

	if (!time_limits_apply(run) || recorded->is_decided)
		return false;
	tally("checked", "verdict at the limit");
	if (recorded->tries ? verdict != recorded->first_outcome : !outcome_is_unresolved(verdict))
		violation("%s is %s at the limit of run %ld:%d, which its attempts do not bear out", test->nodeid,
			  outcome_name(verdict), run->campaign, run->number);
	if (outcome_is_failure(verdict) && !has_failed(run, test))
		violation("%s is %s at the limit of run %ld:%d, and never failed", test->nodeid, outcome_name(verdict),
			  run->campaign, run->number);
	return true;
}
