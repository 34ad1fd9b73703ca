#include "tests/sim/verdicts.h"

#include <math.h>

#include "common/text.h"
#include "tests/sim/attempts.h"
#include "tests/sim/disk.h"
#include "tests/sim/hives.h"
#include "tests/sim/life.h"
#include "tests/sim/pauses.h"
#include "tests/sim/tally.h"
#include "tests/sim/time_limits.h"
#include "tests/sim/trace.h"
#include "tests/sim/waivers.h"
#include "tests/sim/windows.h"
#include "tests/sim/worker.h"

/* The daemon commits an attempt within this time, so losing the host can only lose an attempt that ended later. */
static const double COMMIT_DELAY = 0.5;

/* What really happened to a test in a run. */
struct history {
	int mishaps[MISHAP_COUNT];
	int true_results[VERDICT_COUNT]; /* A failure counts once its GPU has passed a check. */
	int gpu_faults;                  /* Executions whose worker saw its own GPU fail. */
	int amid_faults;                 /* Executions whose worker saw any GPU of the host fail. */
	bool is_suspect;                 /* One that did not pass came before a fault of its GPU. */
	bool has_failed, lost_with_host, had_whole_window, had_whole_allocation;
	const struct execution *last;
};

static bool expects_exact_blame;

void verdicts_expect_exact_blame(void)
{
	expects_exact_blame = true;
}

struct test_record *test_record_of(const struct run *run, struct test *test)
{
	LIST_EACH(recorded, test->records)
		if (recorded->run == run)
			return recorded;
	struct test_record *recorded = seed_alloc(sizeof *recorded);

	*recorded = (struct test_record){ .next = test->records, .run = run, .verdict = OUTCOME_PENDING };
	test->records = recorded;
	return recorded;
}

double verdicts_last_start(const struct run *run, const struct test *test)
{
	const struct execution *last = test_last_execution(test, run);

	return last ? last->began : run->first_seen;
}

static bool is_cleared(const struct execution *execution)
{
	return !outcome_is_failure(execution->outcome) || gpus_passed_since(execution->worker->gpus, execution->ended);
}

static bool was_lost_with_host(const struct execution *execution)
{
	double unsure_from = fmin(execution->ended, execution->worker->dropped);

	return execution->boot != life_boot() &&
	       (execution->ended > execution->worker->dropped - COMMIT_DELAY || disk_had_delay(unsure_from));
}

static void add_to_history(struct history *history, const struct execution *execution)
{
	history->mishaps[execution->mishap]++;
	if (execution->mishap == MISHAP_NONE && outcome_is_verdict(execution->outcome) && is_cleared(execution))
		history->true_results[execution->outcome]++;
	history->gpu_faults += worker_had_failing_gpu(execution->worker);
	history->amid_faults += worker_had_failing_host(execution->worker);
	history->is_suspect |= execution->outcome >= OUTCOME_FAILED && worker_had_failing_gpu(execution->worker);
	history->has_failed |= outcome_is_failure(execution->outcome);
	history->lost_with_host |= was_lost_with_host(execution);
	history->had_whole_window |= execution->is_workers_first && execution->mishap == MISHAP_WINDOW &&
				     execution->ended - execution->began > windows_longest() / 2;
	history->had_whole_allocation |= execution->is_workers_first && execution->worker->ran_out_of_time &&
					 execution->outcome == OUTCOME_INTERRUPTED;
}

static struct history history_of(const struct run *run, const struct test *test)
{
	struct history history = { 0 };

	LIST_EACH(execution, test->executions) {
		if (execution->run != run)
			continue;
		history.last = history.last ? history.last : execution;
		add_to_history(&history, execution);
	}
	return history;
}

/* Returns NULL, or what is wrong with a verdict that rests on the test's own behaviour. */
static const char *objection_to_plain(const struct history *history, enum outcome verdict)
{
	if (history->last && !is_cleared(history->last))
		return "no check of its GPU began after its last attempt";
	if (verdict == OUTCOME_FAILED && history->mishaps[MISHAP_FULL_DISK] > FORGIVEN_FULL_DISKS)
		return NULL;
	if (!history->true_results[verdict])
		return "it never did so on a healthy machine";
	return NULL;
}

static const char *unless(bool holds, const char *objection)
{
	return holds ? NULL : objection;
}

static const char *objection_to_conviction(const struct run *run, struct test *test, const struct history *history)
{
	gpu_set gpus = history->last ? history->last->worker->gpus : 0;

	if (history->last && hives_around(gpus) != gpus) {
		tally("checked", "conviction in a hive");
		if (history->last->shared_hive)
			return "it did not have the hive to itself";
		if (!history->mishaps[MISHAP_STUCK] && !test->is_known_hazard &&
		    test_record_of(run, test)->uncounted[CAUSE_GPU_FAULT] < FORGIVEN_GPU_FAULTS_IN_A_HIVE)
			return "the hive has not failed after it often enough to rule out chance";
	}
	if (history->last && history->last->worker->width > 1)
		tally("widths", "wide conviction");
	if ((hives_are_flapping() || expects_exact_blame) && test->kind != TEST_BREAKS_GPU)
		return "it is innocent";
	return unless(history->mishaps[MISHAP_STUCK] ||
			      (history->is_suspect && history->gpu_faults > FORGIVEN_GPU_FAULTS),
		      "its GPU did not fail after it twice");
}

static const char *objection_to(const struct run *run, struct test *test, enum outcome verdict, const char *cause)
{
	struct history history = history_of(run, test);
	const int *mishaps = history.mishaps;

	if (test->kind == TEST_UNCOLLECTABLE || str_equal(cause, "collection"))
		return unless(test->kind == TEST_UNCOLLECTABLE && verdict == OUTCOME_ERROR, "its file says otherwise");
	if (verdict == OUTCOME_FAILED && str_equal(cause, "gpu_fault"))
		return objection_to_conviction(run, test, &history);
	/* attempts.c has checked that the run may not use as many GPUs as the test asks for. */
	if (verdict == OUTCOME_SKIPPED && history.last && history.last->mishap == MISHAP_TOO_FEW_GPUS)
		return NULL;
	if (expects_exact_blame && test->kind == TEST_BREAKS_GPU)
		return "it breaks a GPU whenever it runs, and is not convicted";
	if (verdict == OUTCOME_FAILED && str_equal(cause, "worker_lost"))
		return unless(mishaps[MISHAP_WORKER_LOST] > FORGIVEN_WORKER_LOSSES, "it did not lose three workers");
	if (verdict == OUTCOME_FAILED && str_equal(cause, "SIGKILL"))
		return unless(mishaps[MISHAP_SIGKILL] > FORGIVEN_KILLS, "it was not killed twice");
	if (verdict == OUTCOME_MISSED && str_equal(cause, "host_lost"))
		return unless(history.lost_with_host, "the host did not go down under it");
	if (verdict == OUTCOME_MISSED && str_equal(cause, "gpu_unhealthy"))
		return unless(history.amid_faults > FORGIVEN_UNSOUND_GPUS, "faults did not spoil 13 of its attempts");
	if (verdict == OUTCOME_TIMEDOUT && str_equal(cause, "window"))
		return unless(history.had_whole_window, "it never had even half of the longest window");
	if (verdict == OUTCOME_TIMEDOUT && str_equal(cause, "allocation"))
		return unless(history.had_whole_allocation, "it never had an allocation to itself");
	return objection_to_plain(&history, verdict);
}

void verdicts_take(struct run *run, struct test *test, const cJSON *event)
{
	struct test_record *recorded = test_record_of(run, test);
	enum outcome verdict = outcome_parse(json_str(event, "outcome"));

	if (recorded->verdict != OUTCOME_PENDING || !outcome_is_verdict(verdict))
		violation("%s was %s in run %ld:%d, and is now %s", test->nodeid, outcome_name(recorded->verdict),
			  run->campaign, run->number, outcome_name(verdict));
	recorded->verdict = verdict;
	if (run->is_bisection) /* Its verdicts only repeat the results of its last trials. */
		return;
	/* A verdict that no attempt has just brought about, with a duration, may be one that the time limit has forced.
	 */
	if (!json_get(event, "duration") && time_limits_take_verdict(run, test, verdict))
		return;
	SCOPED(str) char *cause = outcome_is_unresolved(verdict) ? record_cause(run, test) : NULL;
	const char *objection = objection_to(run, test, verdict, cause);

	if (!objection)
		objection = attempts_objection_to_verdict(recorded, event);
	if (!objection && json_bool(event, "retry_waived"))
		objection = waivers_objection(run, test);
	if (!objection && !cause && json_bool(event, "flaky") && !history_of(run, test).has_failed)
		objection = "it is called flaky, and never failed";
	if (objection)
		violation("wrong verdict: %s is %s (%s) in run %ld:%d, but %s", test->nodeid, outcome_name(verdict),
			  str_or(cause, "no cause"), run->campaign, run->number, objection);
	if (outcome_is_failure(verdict))
		waivers_take_failed_verdict(run, recorded->first_message);
	if (outcome_is_failure(verdict) && json_bool(run->options, "stop_on_failure"))
		pauses_expect_halt(run, verdicts_last_start(run, test));
	test->is_known_hazard |= str_equal(cause, "gpu_fault") || str_equal(cause, "host_lost");
	tally("verdict", json_bool(event, "flaky") ? "flaky" : str_or(cause, outcome_name(verdict)));
}

void verdicts_check_shown(const struct run *run, const char *nodeid, enum outcome shown, bool is_current)
{
	struct test *test = test_named(nodeid);

	if (!test)
		violation("run %ld:%d shows a test that no project has: %s", run->campaign, run->number, nodeid);
	enum outcome verdict = test_record_of(run, test)->verdict;

	if (shown == OUTCOME_PENDING && !is_current)
		return;
	if (shown == OUTCOME_PENDING && run->state == RUN_COMPLETED)
		violation("run %ld:%d is completed, but %s is pending", run->campaign, run->number, nodeid);
	if (shown == OUTCOME_NOT_RUN)
		time_limits_check_not_run(run, test);
	if ((shown == OUTCOME_EXCLUDED || shown == OUTCOME_NOT_RUN ? OUTCOME_PENDING : shown) != verdict)
		violation("%s is shown as %s in run %ld:%d, but its events say %s", nodeid, outcome_name(shown),
			  run->campaign, run->number, outcome_name(verdict));
}
