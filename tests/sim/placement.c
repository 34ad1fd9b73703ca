#include "tests/sim/placement.h"

#include <math.h>

#include "tests/sim/disk.h"
#include "tests/sim/environment.h"
#include "tests/sim/pytest.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"
#include "tests/sim/waivers.h"

/* Where retries come last, they share a process while more than this many are left. */
enum { MOST_LONE_RETRIES = 10 };

static const char *objection_to_gpu(const struct execution *execution)
{
	const struct worker *worker = execution->worker;
	const struct pytest *process = execution->process;
	const struct execution *previous = process->last_execution;

	if (!gpus_passed_since(worker->gpus, fmax(execution->run->first_seen, worker->last_batch_ended)))
		return "its GPU has passed no check since the run began, or since the slot's last batch";
	if (gpus_last_check_failed_before(worker->gpus, process->began))
		return "its GPU has failed its latest check";
	if (previous && outcome_is_failure(previous->outcome) && !process->may_go_on &&
	    !gpus_passed_since(worker->gpus, previous->ended))
		return "its GPU has passed no check since the previous test failed";
	return NULL;
}

static bool may_go_on_after_failure(const struct run *run)
{
	const char *on_failure = json_str(run->options, "on_failure"), *mode = json_str(run->options, "batch_mode");

	if (str_equal(on_failure, "continue") || str_equal(on_failure, "restart"))
		return str_equal(on_failure, "continue");
	if (str_equal(mode, "session"))
		return true;
	if (json_bool(run->options, "stop_on_failure"))
		return false;
	return str_equal(mode, "runner") || run->failed_executions >= FAILURES_THAT_ESTABLISH;
}

static const char *objection_to_process(const struct execution *execution)
{
	const cJSON *options = execution->run->options;
	const char *mode = json_str(options, "batch_mode");
	int count = execution->process->tests_started;

	if (execution->follows_failure && !may_go_on_after_failure(execution->run))
		return "its process should have ended at its first failure";
	if ((str_equal(mode, "test") && count > 1) ||
	    (str_equal(mode, "shard") && count > json_int(options, "shard_size", count)))
		return "its process has run as many tests as --batch-mode allows";
	return NULL;
}

static bool needs_fresh_process(const struct test_record *recorded)
{
	const struct run *run = recorded->run;

	if (recorded->uncounted[CAUSE_GPU_FAULT] || recorded->uncounted[CAUSE_USED_PROCESS])
		return true;
	/* In a bad build, the tests that failed in the common way on a shared GPU are decided in one process. */
	if (recorded->uncounted[CAUSE_SHARED_GPU] &&
	    !waivers_was_established(run, execution_message(recorded->last_void)))
		return true;
	return recorded->tries && recorded->has_failed &&
	       !(run_has_retries_last(run) && run->tests_retried > MOST_LONE_RETRIES);
}

/*
 * A test that kills its worker may do so before its start is reported, and would then never be counted. So once a
 * worker is lost under a test, the test's next start must be stored first. The daemon forgets this when it loads the
 * run again: after a restart, an outage, or some kinds of `set`.
 */
static bool needs_sync_start(const struct execution *execution)
{
	const struct execution *previous = execution->next;

	return previous && previous->run == execution->run && previous->mishap == MISHAP_WORKER_LOST &&
	       !previous->worker->errors && previous->life == execution->life && !execution->run->was_set &&
	       !disk_had_outage(previous->began);
}

static const char *objection_from_earlier_attempts(const struct execution *execution)
{
	const struct test_record *recorded = test_record_of(execution->run, execution->test);
	const struct execution *last_void = recorded->last_void;

	if (needs_fresh_process(recorded)) {
		tally("checked", "fresh process");
		if (execution->process->tests_started > 1)
			return "it needs a fresh process, and this one has run other tests";
	}
	if (needs_sync_start(execution) && !execution->process->current->sync_start)
		return "its last worker was lost under it, and this start is not stored first";
	if (recorded->uncounted[CAUSE_FOLLOWS_FAILURE] && execution->follows_failure)
		return "it has skipped after a failure before, and a test has failed in this process too";
	/* The daemon cannot see a cluster's disks, and after a restart or an outage it has yet to measure its own. */
	if (last_void && last_void->mishap == MISHAP_FULL_DISK && last_void->full_disk_period &&
	    last_void->full_disk_period == disk_scratch_full_period() && last_void->life == execution->life &&
	    !execution->worker->errors && !disk_had_outage(last_void->ended))
		return "the disk has been full ever since it last ran out of space";
	return NULL;
}

static const char *objection_to_start(struct execution *execution)
{
	const struct run *run = execution->run;
	const char *objection = objection_to_gpu(execution);

	/* A trial runs as its bisection or diagnosis says, whatever the campaign's options are. */
	if (objection || run->is_bisection)
		return objection;
	if (execution->process->current->timeout < execution->test->seconds)
		return "its time limit is shorter than any that the user gave it";
	objection = objection_to_process(execution);
	/* A repeat is leased before the previous one has ended, so that one's result cannot affect it. */
	if (objection || run_repeat(run) > 1)
		return objection;
	execution->is_suspect = test_record_of(run, execution->test)->uncounted[CAUSE_GPU_FAULT] > 0;
	return objection_from_earlier_attempts(execution);
}

void placement_check_start(struct execution *execution)
{
	const char *objection = objection_to_start(execution);

	if (objection)
		violation("%s starts in run %ld:%d, but %s", execution->test->nodeid, execution->run->campaign,
			  execution->run->number, objection);
	environment_check_start(execution->process);
}
