#include "tests/sim/rules.h"

#include <math.h>

#include "common/text.h"
#include "tests/sim/borrower.h"
#include "tests/sim/contention.h"
#include "tests/sim/disk.h"
#include "tests/sim/distributed.h"
#include "tests/sim/hives.h"
#include "tests/sim/life.h"
#include "tests/sim/pauses.h"
#include "tests/sim/peer.h"
#include "tests/sim/pytest.h"
#include "tests/sim/record.h"
#include "tests/sim/tally.h"
#include "tests/sim/time_limits.h"
#include "tests/sim/trace.h"
#include "tests/sim/verdicts.h"
#include "tests/sim/widths.h"
#include "tests/sim/windows.h"
#include "tests/sim/worlds.h"

/* The longest that a message takes to reach a worker and have its effect. */
static const double MESSAGE_DELAY = 1;

/* A run that is given windows may be outside them at once. Its tests have torn down after this long. */
static const double LONGEST_TEARDOWN = 5;

static void check_lease(const struct pytest *process, const cJSON *order)
{
	const struct worker *worker = process->worker;

	JSON_EACH(leased, json_get(order, "nodes")) {
		const struct test *test = test_named(json_str(leased, "id"));

		if (!test)
			violation("a test is leased that no project has: %s", json_str(leased, "id"));
		/*
		 * With --repeat, an attempt of the same test that has ended meanwhile may have cleared the stored
		 * lease.
		 */
		if (process->current && process->current->test == test)
			continue;
		if (record_lease(worker->run->campaign, worker->run_number, test) == LEASE_NONE)
			violation("the lease of %s left before its commit", json_str(leased, "id"));
	}
}

static void check_sync_start(const struct worker *worker, struct test *test)
{
	/* With --repeat, an execution may follow an early verdict. The test then has no lease, and cannot be lost. */
	if (test_record_of(worker->run, test)->verdict != OUTCOME_PENDING)
		return;
	if (record_lease(worker->run->campaign, worker->run_number, test) < LEASE_STARTED)
		violation("%s was told to proceed before its start was committed", test->nodeid);
	tally("checked", "synchronous start");
}

/* `stop_at` is 0 if no window closes. */
static void check_stop_time(const struct worker *worker, double stop_at)
{
	if (stop_at > 0 && fabs(windows_stop_time(stop_at) - stop_at) > 0.01)
		violation("worker %d is told to stop at another time than 40 s or an eighth before the window closes",
			  worker->pid);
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
	if (str_equal(type, "window") && !str_equal(json_str(order, "cause"), "time_limit"))
		check_stop_time(worker, json_num(order, "closes", 0));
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

/* `other` is running when `execution` starts. */
static void check_pair(struct execution *execution, struct execution *other)
{
	const struct worker *ours = execution->worker, *theirs = other->worker;
	const char *starting = execution->test->nodeid, *running = other->test->nodeid;

	if (theirs->gpus & hives_around(ours->gpus)) {
		other->shared_hive = execution->shared_hive = true;
		if ((execution->is_suspect || other->is_suspect) && isinf(theirs->dropped))
			violation("a suspect does not have its hive to itself: %s starts beside %s", starting, running);
	}
	if (theirs->gpus & ours->gpus && other->run == execution->run && isinf(theirs->dropped))
		other->shared_gpu = execution->shared_gpu = true;
	if ((execution->test->serial || other->test->serial) && share_device(ours, theirs))
		violation("a serial test has a neighbour: %s starts beside %s", starting, running);
}

void rules_check_start(struct execution *execution)
{
	const struct run *run = execution->run;
	int jobs = 1;

	check_turn_of_retry(execution);
	test_record_of(run, execution->test)->has_begun = true;
	if (execution->test->serial)
		tally("checked", "serial test");
	LIST_EACH(worker, workers) {
		LIST_EACH(process, worker->processes) {
			if (!process->execution || process->execution == execution)
				continue;
			check_pair(execution, process->execution);
			if (worker->run == run && share_device(execution->worker, worker) && isinf(worker->dropped))
				jobs++;
		}
	}
	if (jobs > run->most_jobs && !run->is_bisection)
		violation("run %ld:%d has %d tests on one device, more than its --jobs", run->campaign, run->number,
			  jobs);
	if (pauses_halt_is_due(run) && mono_now() > run->halt_due_at + MESSAGE_DELAY &&
	    !disk_had_delay(run->halt_due_at))
		violation("%s starts after run %ld:%d should have halted", execution->test->nodeid, run->campaign,
			  run->number);
	widths_check_start(execution);
	distributed_check_start(execution);
	contention_check_start(execution);
	worlds_check_start(execution);
	rules_check_running(execution);
}

/* Whether the run has had windows for at least `seconds`, and has not been told to ignore them. */
static bool is_bound_by_windows(const struct run *run, double seconds)
{
	return mono_now() > run->windowed_since + seconds && wall_now() > run->ignores_windows_until;
}

void rules_check_running(const struct execution *execution)
{
	const struct run *run = execution->run;

	time_limits_check_running(execution);
	if (execution->outcome == OUTCOME_PENDING && is_bound_by_windows(run, MESSAGE_DELAY) &&
	    wall_now() > windows_stop_time(wall_now()) + 0.01)
		violation("%s runs outside the windows of run %ld:%d, or too close to the end of one",
			  execution->test->nodeid, run->campaign, run->number);
}

void rules_check_end(const struct execution *execution)
{
	if (execution->mishap != MISHAP_WINDOW || !is_bound_by_windows(execution->run, LONGEST_TEARDOWN))
		return;
	tally("checked", "closing window");
	if (!windows_are_open(wall_now()))
		violation("%s is still on its device when the window closes", execution->test->nodeid);
}

void rules_check_interrupt(const struct execution *execution, const char *cause)
{
	const struct run *run = execution->run;

	/* A loan interrupts with the same cause as a pause. */
	if (str_equal(cause, "pause") && !pauses_was_urgent(run) && !borrower_was_urgent() &&
	    !(run->has_lent && peer_was_urgent()))
		violation("%s is interrupted, and nobody with the right to do so has said --now",
			  execution->test->nodeid);
}

void rules_check_state(const struct run *run, enum run_state state, const char *reason)
{
	bool is_at_rest = state == RUN_PAUSED || state >= RUN_HALTED || str_equal(reason, "window_closed") ||
			  str_equal(reason, "disk_full");

	LIST_EACH(worker, workers)
		if (is_at_rest && worker->run == run && worker->processes && isinf(worker->dropped))
			violation("run %ld:%d is shown as %s while worker %d has processes", run->campaign, run->number,
				  run_state_name(state), worker->pid);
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
