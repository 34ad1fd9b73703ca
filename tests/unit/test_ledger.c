#include "daemon/core/circuit_breaker.h"
#include "daemon/core/circumstances.h"
#include "tests/unit/unit.h"

static const struct retry_policy TWO_RETRIES = { .retries = 2, .repeat = 1 };

static struct decision attempt(struct ledger *ledger, struct attempt_facts facts)
{
	return ledger_apply(ledger, TWO_RETRIES, circumstances_judge(ledger, &facts), ledger->recorded + 1);
}

static struct decision plain(struct ledger *ledger, enum outcome outcome, enum cause cause)
{
	return attempt(ledger, (struct attempt_facts){ .seen = { outcome, cause } });
}

TEST(a_pass_on_retry_is_flaky_and_a_skip_leaves_the_failure)
{
	struct ledger passes = { 0 }, skips = { 0 };

	assert_false(plain(&passes, OUTCOME_FAILED, CAUSE_NONE).is_verdict);
	assert_true(plain(&passes, OUTCOME_PASSED, CAUSE_NONE).flaky);
	plain(&skips, OUTCOME_ERROR, CAUSE_NONE);
	struct decision decision = plain(&skips, OUTCOME_SKIPPED, CAUSE_NONE);

	assert_true(decision.is_verdict && !decision.flaky);
	assert_int_equal(decision.outcome, OUTCOME_ERROR);
	assert_int_equal(decision.attempt, 1);
}

TEST(a_test_that_passes_again_after_its_exclusion_is_not_flaky)
{
	struct ledger ledger = { 0 };

	plain(&ledger, OUTCOME_PASSED, CAUSE_NONE);
	struct decision decision = plain(&ledger, OUTCOME_PASSED, CAUSE_NONE);

	assert_true(decision.is_verdict && !decision.flaky);
}

TEST(a_failure_that_a_retry_could_only_repeat_or_hide_is_final)
{
	static const enum cause causes[] = { CAUSE_GPU_FAULT,  CAUSE_HOST_LOST,  CAUSE_WORKER_LOST, CAUSE_WINDOW,
					     CAUSE_ALLOCATION, CAUSE_COLLECTION, CAUSE_TEARDOWN };

	for (size_t i = 0; i < ARRAY_LEN(causes); i++) {
		struct ledger ledger = { 0 };

		plain(&ledger, OUTCOME_FAILED, CAUSE_NONE);
		assert_true(plain(&(struct ledger){ 0 }, OUTCOME_ERROR, causes[i]).is_verdict);
		assert_int_equal(plain(&ledger, OUTCOME_ERROR, causes[i]).attempt,
				 causes[i] == CAUSE_COLLECTION || causes[i] == CAUSE_TEARDOWN ? 1 : 2);
	}
}

TEST(the_third_lost_worker_is_a_verdict_and_comes_alone)
{
	struct ledger ledger = { 0 };

	for (int lost = 0; lost < 2; lost++) {
		assert_false(circumstances_next_needs(&ledger, TWO_RETRIES).alone);
		assert_false(plain(&ledger, OUTCOME_INTERRUPTED, CAUSE_WORKER_LOST).is_verdict);
	}
	assert_true(circumstances_next_needs(&ledger, TWO_RETRIES).alone);
	assert_int_equal(plain(&ledger, OUTCOME_INTERRUPTED, CAUSE_WORKER_LOST).outcome, OUTCOME_FAILED);
}

/* The model: of the attempts that count, the first that is no failure, or the last allowed, ends them. */
TEST(retries_follow_the_model_whatever_interrupts_them)
{
	EACH_SEED(5000) {
		struct retry_policy policy = { .retries = below(4), .repeat = 1 };
		struct ledger ledger = { 0 };
		struct decision decision = { 0 };
		enum outcome first_failure = OUTCOME_PENDING;

		for (int failures = 0; !decision.is_verdict; failures++) {
			while (!below(3))
				assert_false(ledger_apply(&ledger, policy,
							  (struct judged){ OUTCOME_INTERRUPTED, CAUSE_PAUSE }, 0)
						     .is_verdict);
			enum outcome outcome = (enum outcome)below(OUTCOME_TIMEDOUT + 1);

			decision = ledger_apply(&ledger, policy, (struct judged){ .outcome = outcome }, 0);
			first_failure = failures ? first_failure : outcome;
			assert_int_equal(decision.is_verdict,
					 !outcome_is_failure(outcome) || failures == policy.retries);
			if (!decision.is_verdict)
				continue;
			assert_int_equal(decision.outcome, outcome == OUTCOME_PASSED || outcome == OUTCOME_XFAILED
								   ? outcome
								   : first_failure);
			assert_int_equal(decision.flaky, failures && !outcome_is_failure(decision.outcome));
		}
	}
}

TEST(nothing_that_a_node_can_cause_loops)
{
	static const struct attempt_facts troubles[] = {
		{ .seen = { OUTCOME_FAILED, CAUSE_SIGKILL } },
		{ .seen = { OUTCOME_INTERRUPTED, CAUSE_WORKER_LOST } },
		{ .seen = { .outcome = OUTCOME_FAILED }, .gpu = GPU_FAILED },
		{ .seen = { .outcome = OUTCOME_TIMEDOUT }, .gpu = GPU_HELD_BY_PROCESS },
		{ .seen = { .outcome = OUTCOME_SKIPPED }, .gpu = GPU_UNSOUND },
		{ .seen = { .outcome = OUTCOME_FAILED }, .gpu = GPU_FAILED, .suspicion = { .shares_hive = true } },
		{ .seen = { .outcome = OUTCOME_ERROR }, .disk_full = true },
		{ .seen = { OUTCOME_INTERRUPTED, CAUSE_WINDOW }, .had_longest_interval = true },
		{ .seen = { OUTCOME_INTERRUPTED, CAUSE_WINDOW }, .had_longest_interval = true, .began_late = true },
	};

	EACH_SEED(5000) {
		struct ledger ledger = { 0 };
		int kinds = 1 + below(ARRAY_LEN(troubles));

		while (!attempt(&ledger, troubles[seed % 2 ? kinds - 1 : below(kinds)]).is_verdict)
			assert_true(ledger.recorded < 56);
	}
}

TEST(repeats_keep_the_worst_and_are_flaky_if_they_differ)
{
	static const enum outcome mildest_first[] = { OUTCOME_SKIPPED, OUTCOME_PASSED, OUTCOME_ERROR, OUTCOME_FAILED,
						      OUTCOME_TIMEDOUT };

	EACH_SEED(1000) {
		struct retry_policy policy = { .retries = 2, .repeat = 2 + below(4) };
		struct ledger ledger = { 0 };
		struct decision decision = { 0 };
		int worst = 0, mildest = ARRAY_LEN(mildest_first);

		for (int i = 0; i < policy.repeat; i++) {
			int drawn = below(ARRAY_LEN(mildest_first));

			assert_false(decision.is_verdict);
			decision = ledger_apply(&ledger, policy, (struct judged){ .outcome = mildest_first[drawn] }, i);
			worst = drawn > worst ? drawn : worst;
			mildest = drawn < mildest ? drawn : mildest;
		}
		assert_true(decision.is_verdict);
		assert_int_equal(decision.outcome, mildest_first[worst]);
		assert_int_equal(decision.flaky, worst != mildest);
	}
}

/* The model looks backwards: the newest verdict that is not missed, else missed, else the newest of all. */
TEST(the_overlay_follows_the_model)
{
	EACH_SEED(5000) {
		enum outcome runs[5] = { 0 }, shown = OUTCOME_PENDING;
		int count = 1 + below(ARRAY_LEN(runs)), expected = count - 1;

		for (int run = 0; run < count; run++) {
			runs[run] = (enum outcome)(OUTCOME_ERROR + below(OUTCOME_EXCLUDED - OUTCOME_ERROR + 1));
			shown = overlay_replaces(shown, runs[run]) ? runs[run] : shown;
		}
		for (int run = expected; run >= 0 && runs[expected] >= OUTCOME_MISSED; run--)
			expected = runs[run] <= OUTCOME_MISSED ? run : expected;
		assert_int_equal(shown, runs[expected]);
	}
}

TEST(streaks_trip_reset_and_ignore_what_an_earlier_run_saw)
{
	static const struct breaker_limits limits = { .aborts = 3, .timeouts = 2 };
	/* a: aborts, A: aborts as it did before, t: times out, p: passes, m: matches a stop pattern */
	static const char nodes[] = "aapaAAaaaatptt.m", trips[] = "0000000100000203";
	struct streak streak = { 0 };

	for (size_t i = 0; nodes[i]; i++) {
		struct ledger node = { .aborted = nodes[i] == 'a' || nodes[i] == 'A', .timed_out = nodes[i] == 't' };

		assert_int_equal(breaker_step(&streak, &limits, &node, (struct precedent){ .aborted = nodes[i] == 'A' },
					      nodes[i] == 'm'),
				 trips[i] - '0');
	}
	assert_false(breaker_halts(&limits, 4));
	assert_true(breaker_halts(&limits, 5) && breaker_halts(&(struct breaker_limits){ .halt_on_trip = true }, 1));
}

RUN(CASE(a_pass_on_retry_is_flaky_and_a_skip_leaves_the_failure),
    CASE(a_test_that_passes_again_after_its_exclusion_is_not_flaky),
    CASE(a_failure_that_a_retry_could_only_repeat_or_hide_is_final),
    CASE(the_third_lost_worker_is_a_verdict_and_comes_alone), CASE(retries_follow_the_model_whatever_interrupts_them),
    CASE(nothing_that_a_node_can_cause_loops), CASE(repeats_keep_the_worst_and_are_flaky_if_they_differ),
    CASE(the_overlay_follows_the_model), CASE(streaks_trip_reset_and_ignore_what_an_earlier_run_saw))
