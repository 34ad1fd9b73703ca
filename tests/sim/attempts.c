#include "tests/sim/attempts.h"

#include "tests/sim/pytest.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"
#include "tests/sim/waivers.h"
#include "tests/sim/widths.h"

/* Whether a failure with this cause gets no retry. */
static bool is_final(enum cause cause)
{
	return cause == CAUSE_TEARDOWN || cause == CAUSE_COLLECTION || cause == CAUSE_GPU_FAULT ||
	       cause == CAUSE_WORKER_LOST || cause == CAUSE_HOST_LOST || cause == CAUSE_WINDOW ||
	       cause == CAUSE_ALLOCATION;
}

/* Whether the daemon claims to repeat what the test's process did. verdicts.c checks the other causes. */
static bool is_as_reported(enum cause cause)
{
	return cause == CAUSE_NONE || cause == CAUSE_TEARDOWN || cause_gpus_needed(cause) || cause >= CAUSE_SIGNAL;
}

static const char *objection_to_mishap(const struct test_record *recorded, enum mishap mishap)
{
	/* One failure on a corrupt GPU cannot be told from a true one. */
	if (mishap == MISHAP_NONE || mishap == MISHAP_CORRUPT_GPU)
		return NULL;
	if (mishap == MISHAP_SIGKILL)
		return recorded->uncounted[CAUSE_SIGKILL] < FORGIVEN_KILLS ? "it is its first kill from outside" : NULL;
	if (mishap == MISHAP_FULL_DISK)
		return recorded->uncounted[CAUSE_DISK_FULL] < FORGIVEN_FULL_DISKS ? "the disk was full" : NULL;
	return mishap == MISHAP_SICK_GPU ? "a fault of its GPU spoiled it" : "something other than the test spoiled it";
}

static bool skipped_for_gpus(const struct execution *execution, enum cause cause)
{
	return execution->mishap == MISHAP_TOO_FEW_GPUS && cause_gpus_needed(cause) == execution->test->least_gpus;
}

static const char *objection_to_want_of_gpus(const struct execution *execution, enum cause cause)
{
	if (!skipped_for_gpus(execution, cause))
		return "its cause does not say truly whether it lacked GPUs, and how many it needs";
	/* A skip stands if it would need a GPU that has vanished. */
	int vanished = gpus_local_count() - gpus_fewest_scanned();

	if (widths_were_always_allowed(execution->run, execution->test->least_gpus + vanished))
		return "the run may use as many GPUs as it asked for";
	tally("widths", "skip that stands");
	return NULL;
}

static const char *objection_to_counting(const struct test_record *recorded, const struct execution *execution,
					 enum outcome outcome, enum cause cause)
{
	if (!execution || execution->outcome != outcome)
		return "no execution ended in that way";
	bool is_failure = outcome_is_failure(outcome);

	if ((is_failure || execution->is_suspect) && !gpus_passed_since(execution->worker->gpus, execution->ended))
		return "its GPU has passed no check that began after it";
	if (execution_fails_teardown(execution))
		return NULL;
	if (is_failure && execution->shared_gpu)
		return "it shared its GPU";
	if (execution->follows_skipped_restart && outcome != OUTCOME_PASSED &&
	    !(is_failure && waivers_was_established(execution->run, execution_message(execution))))
		return "its process had gone on after a failure";
	if (execution->mishap == MISHAP_TOO_FEW_GPUS || cause_gpus_needed(cause))
		return objection_to_want_of_gpus(execution, cause);
	return objection_to_mishap(recorded, execution->mishap);
}

static bool void_has_true_cause(const struct execution *execution, enum cause cause)
{
	bool may_differ_alone = outcome_is_failure(execution->outcome) && !execution_fails_teardown(execution);

	switch (cause) {
	case CAUSE_GPU_FAULT:
		return worker_had_failing_gpu(execution->worker);
	case CAUSE_GPU_UNHEALTHY:
		return worker_had_failing_host(execution->worker) || gpus_are_corrupt(execution->worker->gpus);
	case CAUSE_DISK_FULL:
		return execution->mishap == MISHAP_FULL_DISK;
	case CAUSE_SIGKILL:
		return execution->mishap == MISHAP_SIGKILL;
	case CAUSE_SHARED_GPU:
		return execution->worker->gpus && execution->run->most_jobs > 1 &&
		       (may_differ_alone || execution->mishap == MISHAP_SHARED_GPU);
	case CAUSE_USED_PROCESS:
		/* The sample of a waived signature runs again even if it was the first failure of its process. */
		return may_differ_alone && (execution->follows_skipped_restart ||
					    waivers_was_established(execution->run, execution_message(execution)));
	case CAUSE_FOLLOWS_FAILURE:
		return execution->follows_skipped_restart;
	default:
		return skipped_for_gpus(execution, cause) &&
		       widths_were_ever_allowed(execution->run, execution->test->least_gpus);
	}
}

/* Returns how many attempts of one test may go uncounted for this cause, or 0 if there is no limit. */
static int most_uncounted(const struct run *run, enum cause cause)
{
	switch (cause_gpus_needed(cause) ? CAUSE_NEEDS_GPUS : cause) {
	case CAUSE_SIGKILL:
		return FORGIVEN_KILLS;
	case CAUSE_WORKER_LOST:
		return FORGIVEN_WORKER_LOSSES;
	case CAUSE_DISK_FULL:
		return FORGIVEN_FULL_DISKS;
	case CAUSE_GPU_UNHEALTHY:
		return FORGIVEN_UNSOUND_GPUS;
	case CAUSE_GPU_FAULT:
		return MOST_GPU_FAULTS;
	case CAUSE_SHARED_GPU:
	case CAUSE_USED_PROCESS:
	case CAUSE_FOLLOWS_FAILURE:
	case CAUSE_NEEDS_GPUS:
		/* The next attempt is placed so that this cannot recur. Repeats may have been leased before that. */
		return run_repeat(run) > 1 ? 0 : 1;
	default:
		return 0;
	}
}

static const char *take_uncounted(struct test_record *recorded, enum cause cause)
{
	int most = most_uncounted(recorded->run, cause);

	recorded->uncounted[cause]++;
	return most && recorded->uncounted[cause] > most ? "that has happened to it too often" : NULL;
}

static const char *take_void(struct test_record *recorded, const struct execution *execution, enum cause cause)
{
	if (!execution || !void_has_true_cause(execution, cause))
		return "that cause is not true";
	tally("void", cause_gpus_needed(cause) ? "needs_gpus" : CAUSE_NAMES[cause]);
	recorded->last_void = execution;
	return take_uncounted(recorded, cause);
}

static const char *take_interruption(struct test_record *recorded, const struct execution *last, enum cause cause)
{
	if (cause == CAUSE_DAEMON_LOST && last && last->died_with_host && !last->worker->errors)
		return "the host went down under it, and it gets a second chance";
	return cause == CAUSE_WORKER_LOST ? take_uncounted(recorded, cause) : NULL;
}

static void take_try(struct run *run, struct test_record *recorded, enum outcome outcome, enum cause cause)
{
	if (!recorded->tries)
		recorded->first_outcome = outcome;
	if (outcome_is_failure(outcome) && !recorded->has_failed)
		run->tests_retried++;
	recorded->tries++;
	recorded->last_outcome = outcome;
	recorded->last_cause = cause;
	recorded->has_failed |= outcome_is_failure(outcome);
	recorded->is_mixed |= outcome != recorded->first_outcome && outcome != OUTCOME_MISSED;
	if (is_final(cause) || outcome == OUTCOME_MISSED)
		recorded->is_decided = true;
	else if (run_repeat(run) > 1)
		recorded->is_decided = recorded->tries >= run_repeat(run);
	else
		recorded->is_decided = !outcome_is_failure(outcome) || recorded->tries > run->most_retries;
}

static const char *take_counted(struct run *run, struct test *test, const cJSON *event)
{
	struct test_record *recorded = test_record_of(run, test);
	enum outcome outcome = outcome_parse(json_str(event, "outcome"));
	enum cause cause = cause_parse(json_str(event, "cause"));

	if (is_as_reported(cause)) {
		const struct execution *execution = record_take_execution(run, test, event);
		const char *objection = objection_to_counting(recorded, execution, outcome, cause);

		if (objection)
			return objection;
		if (!recorded->tries)
			recorded->first_message = execution_message(execution);
		recorded->gpus_of_every_try =
			execution->worker->gpus & (recorded->tries ? recorded->gpus_of_every_try : ~0U);
		if (execution->mishap == MISHAP_CORRUPT_GPU)
			recorded->tries_on_corrupt_gpu++;
	}
	if (outcome == OUTCOME_PASSED)
		waivers_take_pass(run, recorded);
	/* With --repeat, attempts that had been leased may end after an early verdict. */
	if (recorded->verdict != OUTCOME_PENDING)
		return NULL;
	take_try(run, recorded, outcome, cause);
	return recorded->is_decided && json_bool(event, "again") ? "it should be the last, and another follows" : NULL;
}

void attempts_take(struct run *run, struct test *test, const cJSON *event)
{
	if (run->is_bisection)
		return;
	struct test_record *recorded = test_record_of(run, test);
	enum outcome outcome = outcome_parse(json_str(event, "outcome"));
	enum cause cause = cause_parse(json_str(event, "cause"));
	const char *objection;

	if (outcome == OUTCOME_VOID)
		objection = take_void(recorded, record_take_execution(run, test, event), cause);
	else if (outcome == OUTCOME_INTERRUPTED)
		objection = take_interruption(recorded, test_last_execution(test, run), cause);
	else
		objection = take_counted(run, test, event);
	if (objection)
		violation("wrong attempt: %s is %s (%s) in run %ld:%d, but %s", test->nodeid, outcome_name(outcome),
			  str_or(CAUSE_NAMES[cause], "no cause"), run->campaign, run->number, objection);
}

void attempts_forgive(const struct run *run, gpu_set distrusted)
{
	ARRAY_EACH(suite, run->project->suites, run->project->suite_count) {
		ARRAY_EACH(test, suite->tests, suite->count) {
			struct test_record *recorded = test_record_of(run, *test);

			if (recorded->verdict == OUTCOME_PENDING &&
			    (recorded->tries == recorded->tries_on_corrupt_gpu ||
			     (recorded->gpus_of_every_try & distrusted)))
				recorded->tries = recorded->tries_on_corrupt_gpu = 0;
		}
	}
}

static const char *objection_to_repeats(const struct test_record *recorded, enum outcome verdict, bool is_flaky)
{
	if (!recorded->is_decided)
		return "it has not had all its repeats";
	if (recorded->has_failed && !outcome_is_unresolved(verdict))
		return "one of its repeats failed";
	return is_flaky != recorded->is_mixed ? "it is flaky exactly if its repeats differ" : NULL;
}

/* A retry replaces the first failure only if it clears the test, or if it ends in a way that is worse for the machine.
 */
static enum outcome outcome_after_retries(const struct test_record *recorded)
{
	enum outcome last = recorded->last_outcome;
	enum cause cause = recorded->last_cause;
	bool is_worse = is_final(cause) && cause != CAUSE_TEARDOWN && cause != CAUSE_COLLECTION;

	return last == OUTCOME_PASSED || last == OUTCOME_XFAILED || is_worse ? last : recorded->first_outcome;
}

const char *attempts_objection_to_verdict(const struct test_record *recorded, const cJSON *event)
{
	enum outcome verdict = outcome_parse(json_str(event, "outcome"));
	bool is_flaky = json_bool(event, "flaky");

	/* A file that cannot be collected gets its verdict without an attempt. */
	if (!recorded->tries)
		return verdict == OUTCOME_ERROR ? NULL : "none of its attempts has counted";
	if (run_repeat(recorded->run) > 1)
		return objection_to_repeats(recorded, verdict, is_flaky);
	if (!recorded->is_decided && recorded->tries <= recorded->run->fewest_retries &&
	    !json_bool(event, "retry_waived"))
		return "it has not had all its tries";
	if (verdict != outcome_after_retries(recorded))
		return "its tries give another outcome";
	if (is_flaky != (outcome_is_failure(recorded->first_outcome) && !outcome_is_unresolved(verdict)))
		return "it is flaky exactly if a retry has cleared a failure";
	return NULL;
}
