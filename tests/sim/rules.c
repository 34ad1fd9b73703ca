#include "tests/sim/rules.h"

#include <math.h>

#include "common/text.h"
#include "tests/sim/borrower.h"
#include "tests/sim/disk.h"
#include "tests/sim/hives.h"
#include "tests/sim/life.h"
#include "tests/sim/pytest.h"
#include "tests/sim/record.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"
#include "tests/sim/verdicts.h"
#include "tests/sim/windows.h"
#include "tests/sim/worlds.h"

/* The longest that a message takes to reach a worker and have its effect. */
static const double MESSAGE_DELAY = 1;

static void check_lease(const struct pytest *process, const cJSON *order)
{
	const struct worker *worker = process->worker;

	JSON_EACH(leased, json_get(order, "nodes")) {
		const struct test *test = test_named(json_str(leased, "id"));

		/*
		 * With --repeat, an attempt of the same test that has ended meanwhile may have cleared the stored
		 * lease.
		 */
		if (process->current && process->current->test == test)
			continue;
		if (!test || record_lease(worker->run->campaign, worker->run_number, test) == LEASE_NONE)
			violation("the lease of %s left before its commit", json_str(leased, "id"));
	}
}

static void check_sync_start(const struct worker *worker, const struct test *test)
{
	if (record_lease(worker->run->campaign, worker->run_number, test) < LEASE_STARTED)
		violation("%s was told to proceed before its start was committed", test->nodeid);
	tally("checked", "synchronous start");
}

void rules_check_order(const struct worker *worker, const cJSON *order)
{
	const char *type = json_str(order, "type");
	const struct pytest *process = pytest_find(worker, json_int(order, "process", -1));

	record_refresh();
	if (!worker->run) {
		if (str_equal(type, "setup") && gpus_are_fenced(worker->gpus))
			violation("--collect-only was given a fenced GPU");
		return;
	}
	/*
	 * A lease may have waited behind a full pipe. If its process has ended meanwhile, the daemon has taken it back.
	 */
	if (str_equal(type, "lease") && process && process->phase < PYTEST_CLOSING)
		check_lease(process, order);
	if (str_equal(type, "proceed") && process && process->phase == PYTEST_AWAITS_START)
		check_sync_start(worker, process->current->test);
}

/* A slot's name is ALLOCATION.NUMBER, so two workers with the same slot name belong to different allocations. */
static bool share_allocation(const struct worker *a, const struct worker *b)
{
	return a->run == b->run && a->run_number == b->run_number && a->gpus == b->gpus && !str_equal(a->slot, b->slot);
}

void rules_check_use(const struct worker *worker)
{
	if (!worker->run)
		return;
	worlds_check_use(worker->gpus);
	borrower_check_use(worker);
	if (worker->run->is_paused)
		violation("run %ld:%d starts a process after its pause was answered", worker->run->campaign,
			  worker->run->number);
	LIST_EACH(other, workers)
		if (other != worker && other->run && other->gpus & worker->gpus &&
		    (other->processes || other->commands) && !share_allocation(worker, other))
			violation("a GPU has two owners: worker %d (%s) and worker %d (%s)", worker->pid, worker->slot,
				  other->pid, other->slot);
}

void rules_check_new_process(const struct worker *worker, const struct pytest *process)
{
	if (!worker->run || !json_bool(process->job, "one_process") || json_int(worker->run->options, "spares", 0))
		return;
	tally("checked", "only process");
	if (worker->processes)
		violation("a second process starts on %s, where the runner would have one", worker->slot);
}

/* On one slot, a retry must not come between a test and those before it, on which it may rely. */
static void check_turn_of_retry(const struct execution *execution)
{
	const struct run *run = execution->run;

	if (run->is_bisection || !run_has_retries_last(run) || !test_record_of(run, execution->test)->has_counted)
		return;
	tally("checked", "retry in its turn");
	for (const struct lease *lease = execution->process->queue; lease; lease = lease->next)
		if (!test_record_of(run, lease->test)->has_begun)
			violation("the retry of %s comes before the first attempt of %s", execution->test->nodeid,
				  lease->test->nodeid);
}

void rules_check_hive_is_idle(const struct worker *worker)
{
	LIST_EACH(other, workers) {
		if (!(other->gpus & hives_around(worker->gpus)) || !isinf(other->dropped))
			continue;
		LIST_EACH(process, other->processes)
			if (process->execution)
				violation("a recovery resets the hive under %s", process->execution->test->nodeid);
	}
}

static bool share_device(const struct worker *a, const struct worker *b)
{
	return a->gpus ? a->gpus & b->gpus : a->run == b->run && !b->gpus;
}

void rules_check_start(struct execution *execution)
{
	const struct test *test = execution->test;

	check_turn_of_retry(execution);
	test_record_of(execution->run, execution->test)->has_begun = true;
	if (test->serial)
		tally("checked", "serial test");
	LIST_EACH(worker, workers) {
		LIST_EACH(process, worker->processes) {
			struct execution *other = process->execution;

			if (other && other != execution && worker->gpus & hives_around(execution->worker->gpus))
				other->shared_hive = execution->shared_hive = true;
			if (other && other != execution && worker->gpus & execution->worker->gpus &&
			    other->run == execution->run && isinf(worker->dropped))
				other->shared_gpu = execution->shared_gpu = true;
			if (other && other != execution && (test->serial || other->test->serial) &&
			    share_device(execution->worker, worker))
				violation("a serial test has a neighbour: %s starts beside %s", test->nodeid,
					  other->test->nodeid);
		}
	}
	rules_check_running(execution);
}

void rules_check_running(const struct execution *execution)
{
	const struct run *run = execution->run;
	double now = wall_now();

	if (execution->outcome == OUTCOME_PENDING && mono_now() > run->windowed_since + MESSAGE_DELAY &&
	    now > run->ignores_windows_until && !windows_are_open(now) && !windows_are_open(now - MESSAGE_DELAY))
		violation("%s runs outside the windows of run %ld:%d", execution->test->nodeid, run->campaign,
			  run->number);
}

void rules_check_drop(const struct worker *worker)
{
	if (!isinf(worker->dropped) || life_is_stopping() || disk_had_outage(mono_now() - MESSAGE_DELAY))
		return;
	LIST_EACH(process, worker->processes)
		if (process->execution)
			violation("%s is interrupted because the daemon dropped its worker%s",
				  process->execution->test->nodeid,
				  disk_had(BRIEF_LOCK, mono_now() - MESSAGE_DELAY) ? " over a brief lock on the store"
										   : "");
}
