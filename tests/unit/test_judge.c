/* Whether an attempt counts, and who is to blame. Each test pins one rule, with its threshold. */
#include "tests/unit/judge_driver.h"

TEST(a_test_that_breaks_its_gpu_twice_is_convicted_even_if_it_passes)
{
	ON_GPU(0, FAILED);
	the.facts.hive_faults[0] = 1;
	watch(WATCH_FAULT_IN_HIVE);
	assert_int_equal(the.rulings[0].explained_faults, 0);
	assert_held(ON_GPU(0, PASSED));
	the.facts.hive_faults[0] = 2;
	watch(WATCH_FAULT_IN_HIVE);
	assert_judged(the.rulings[0], FAILED, GPU_FAULT);
	assert_does(the.rulings[0], MARK_HAZARD);
	assert_int_equal(the.rulings[0].explained_faults, 2);
	assert_judged(ON_GPU(1, TIMEDOUT, .is_stuck = true), FAILED, GPU_FAULT);

	the.queue.nodes[2].hazard = the.queue.nodes[3].hazard = true;
	assert_does(REPORT(2, PASSED), CLEAR_HAZARD);
	assert_does_not(REPORT(3, SKIPPED), CLEAR_HAZARD);
}

TEST(another_suspect_or_an_unexplained_fault_delays_a_conviction)
{
	ledger_of(0)->gpu_faults = ledger_of(1)->gpu_faults = ledger_of(2)->gpu_faults = 1;
	assert_judged(ON_GPU(0, FAILED, .process.gpu = GPU_FAILED), VOID, GPU_FAULT);
	the.queue.nodes[2].hazard = true;
	assert_judged(ON_GPU(2, FAILED, .process.gpu = GPU_FAILED), FAILED, GPU_FAULT);
	queue_close(&the.queue, 0);
	the.facts.hive_faults[0] = 3;
	assert_judged(ON_GPU(1, FAILED, .process.gpu = GPU_FAILED), VOID, GPU_FAULT);
	the.facts.shares_hive = true;
	assert_judged(ON_GPU(1, FAILED, .process.gpu = GPU_FAILED), VOID, GPU_FAULT);
	assert_judged(ON_GPU(1, FAILED, .process = { .gpu = GPU_FAILED, .had_hive = true }), FAILED, GPU_FAULT);
}

TEST(a_suspect_that_passes_while_another_gpu_is_recovered_still_waits_for_its_check)
{
	ledger_of(0)->gpu_faults = ledger_of(1)->gpu_faults = 3;
	assert_held(ON_GPU(0, PASSED, .process.gpu = GPU_UNSOUND));
	assert_held(ON_GPU(1, PASSED, YOUNG));
	assert_int_equal(watch(WATCH_FAULT_ELSEWHERE), 0);
	watch(WATCH_GPU_FAILED);
	assert_judged(the.rulings[0], FAILED, GPU_FAULT);
	assert_judged(the.rulings[1], FAILED, GPU_FAULT);
}

TEST(a_skip_for_want_of_gpus_stands_only_if_the_run_may_not_use_that_many)
{
	the.facts.most_gpus = 4;
	assert_judged(REPORT(0, SKIPPED, .gpus_needed = 4), VOID, NEEDS_GPUS + 4);
	assert_int_equal(queue_needs(&the.queue, 0).gpus, 4);
	assert_int_equal(ledger_of(0)->counted, 0);
	assert_judged(REPORT(0, SKIPPED, .gpus_needed = 5), SKIPPED, NEEDS_GPUS + 5);
	assert_does(the.rulings[0], CLOSE);
	/* A process that may have seen no GPU says nothing about how many the test needs. */
	assert_judged(ON_GPU(1, SKIPPED, .gpus_needed = 8, .process.gpu = GPU_UNSOUND), VOID, GPU_UNHEALTHY);
}

TEST(of_repeated_passes_the_verdict_quotes_one_with_a_crashed_rank)
{
	the.facts.policy.repeat = 3;
	REPORT(0, PASSED);
	REPORT(0, PASSED, .seen.cause = CAUSE_RANK_CRASHED);
	assert_int_equal(REPORT(0, PASSED).decision.attempt, 2);
}

TEST(any_gpu_of_a_job_that_fails_by_itself_delays_a_conviction)
{
	ledger_of(0)->gpu_faults = 3;
	the.facts.hive_count = 2;
	the.facts.hive_faults[1] = 9;
	assert_judged(ON_GPU(0, FAILED, .process.gpu = GPU_FAILED), VOID, GPU_FAULT);
	the.facts.hive_faults[0] = the.facts.hive_faults[1] = 5; /* It broke both each time. */
	assert_judged(ON_GPU(0, FAILED, .process.gpu = GPU_FAILED), FAILED, GPU_FAULT);
}

TEST(a_suspect_that_has_its_verdict_no_longer_shields_another)
{
	ledger_of(0)->gpu_faults = ledger_of(1)->gpu_faults = 1;
	queue_close(&the.queue, 0);
	assert_judged(ON_GPU(1, FAILED, .process.gpu = GPU_FAILED), FAILED, GPU_FAULT);
}

TEST(trouble_outside_the_tests_counts_only_on_a_healthy_gpu)
{
	for (int death = 1; death <= 3; death++) {
		ON_GPU(0, ERROR, .kind = DEATH_BEFORE_TESTS);
		ON_GPU(1, ERROR, .kind = FAILURE_OUTSIDE_TESTS);
		watch(death == 1 ? WATCH_GIVEN_UP : WATCH_FAULT_IN_HIVE);
		assert_int_equal(the.rulings[0].actions, 0);
		assert_int_equal(the.rulings[1].actions, death == 1 ? JUDGE_DO_STORE : 0);
		assert_held(ON_GPU(0, ERROR, .kind = DEATH_BEFORE_TESTS));
		pass_check();
		assert_int_equal(the.rulings[0].actions, death == 3 ? JUDGE_DO_FAIL_SUITE : 0);
	}
	assert_int_equal(REPORT(1, ERROR, .kind = FAILURE_OUTSIDE_TESTS).actions, JUDGE_DO_STORE);
}

TEST(a_failure_on_a_shared_gpu_is_rerun_alone_and_remembered_if_that_differs)
{
	for (int test = 0; test < 2; test++)
		assert_judged(REPORT(test, FAILED, .process.on_shared_gpu = true), VOID, SHARED_GPU);
	assert_true(queue_needs(&the.queue, 0).needs_own_gpu);
	assert_int_equal(REPORT(0, PASSED).actions, JUDGE_DO_CLOSE | JUDGE_DO_MARK_NEEDS_OWN_GPU);
	REPORT(1, FAILED);
	assert_int_equal(REPORT(1, PASSED).actions, JUDGE_DO_CLOSE); /* It is flaky. */
	assert_judged(REPORT(2, SKIPPED, .process.on_shared_gpu = true), SKIPPED, NONE);
	assert_judged(REPORT(3, SKIPPED, .process.on_shared_gpu = true, .names_resource = true), VOID, SHARED_GPU);
	assert_int_equal(REPORT(3, SKIPPED).actions, JUDGE_DO_CLOSE);
	assert_judged(REPORT(4, ERROR, .process.on_shared_gpu = true, .seen.cause = CAUSE_TEARDOWN), ERROR, TEARDOWN);
}

TEST(a_test_that_needs_a_fresh_process_is_leased_only_as_the_first)
{
	struct process_history clean = { 0 }, after_failure = { .follows_failure = true };

	assert_judged(REPORT(0, FAILED, .process = after_failure), VOID, USED_PROCESS);
	REPORT(1, FAILED);
	REPORT(2, FAILED, .process.on_shared_gpu = true);
	ON_GPU(3, FAILED, .process.gpu = GPU_FAILED);
	for (int test = 0; test < 4; test++) {
		assert_true(judge_may_lease(&the.judge, &clean, test, true));
		assert_false(judge_may_lease(&the.judge, &clean, test, false));
	}
	assert_true(judge_may_lease(&the.judge, &after_failure, 4, false));
	assert_judged(REPORT(4, SKIPPED, .process = after_failure), VOID, FOLLOWS_FAILURE);
	assert_true(judge_may_lease(&the.judge, &clean, 4, false));
	assert_false(judge_may_lease(&the.judge, &after_failure, 4, false));
}

static struct ruling recover(int test, int failures, domain_set failed_at, domain_set passed_at)
{
	while (failures--)
		REPORT(test, FAILED, .domains = failed_at, FRESH);
	return REPORT(test, PASSED, .domains = passed_at);
}

TEST(a_domain_whose_failures_pass_elsewhere_is_fenced_and_they_are_forgiven)
{
	REPORT(20, FAILED, .domains = 1);
	REPORT(21, FAILED, .domains = 2);
	recover(0, 2, 1, 2);
	recover(1, 2, 1, 2);
	recover(2, 1, 1, 2);
	assert_int_equal(recover(3, 1, 1, 2).actions, JUDGE_DO_CLOSE | JUDGE_DO_SAVE_RECORD);
	assert_does(recover(4, 1, 1, 2), FENCE_DOMAIN);
	assert_true(the.rulings[4].faulty == 1 && !the.rulings[4].decision.flaky && !the.evidence[0].passed_elsewhere);
	assert_true(ledger_of(20)->counted == 0 && ledger_of(21)->counted == 1);
}

TEST(flaky_tests_raise_the_bar_for_fencing_a_domain)
{
	recover(0, 1, 1, 1);
	the.evidence[1].passed_elsewhere = 3;
	for (int test = 1; test < 7; test++)
		assert_does_not(recover(test, 2, 1, 2), FENCE_DOMAIN);
	assert_does(recover(7, 2, 1, 2), FENCE_DOMAIN);
	the.facts.policy.repeat = 5;
	assert_does_not(recover(8, 2, 1, 2), SAVE_RECORD); /* With --repeat, mixed results are what the user expects. */
}

TEST(the_breaker_goes_by_verdicts_and_halts_at_the_fifth_trip_without_a_pass)
{
	the.facts.limits.timeouts = 1;
	the.facts.policy.retries = 1;
	for (int test = 0; test < 10; test++) {
		if (test == 4) {
			assert_does(REPORT(test, PASSED), SAVE_RECORD);
			continue;
		}
		assert_int_equal(REPORT(test, TIMEDOUT).trip, TRIP_NONE);
		assert_int_equal(REPORT(test, TIMEDOUT).trip, TRIP_TIMEOUTS);
		assert_int_equal(the.rulings[test].actions,
				 JUDGE_DO_CLOSE | JUDGE_DO_SAVE_RECORD | (test == 9 ? JUDGE_DO_HALT : 0));
	}
	the.facts.printed_stop_pattern = true;
	assert_int_equal(REPORT(10, MISSED).trip, TRIP_NONE);
	assert_int_equal(REPORT(11, SKIPPED).trip, TRIP_PATTERN);
}

TEST(where_retries_come_last_the_first_attempt_is_flagged_and_watched)
{
	the.facts.retries_last = true;
	the.facts.limits.timeouts = 2;
	assert_int_equal(REPORT(0, TIMEDOUT).actions, JUDGE_DO_REQUEUE | JUDGE_DO_FLAG_FAILURE | JUDGE_DO_SAVE_RECORD);
	assert_int_equal(REPORT(0, TIMEDOUT).actions, JUDGE_DO_REQUEUE);
	assert_int_equal(REPORT(0, TIMEDOUT).actions, JUDGE_DO_CLOSE);
	assert_int_equal(REPORT(1, TIMEDOUT).trip, TRIP_TIMEOUTS);
}

TEST(an_inner_rerun_makes_a_test_flaky_and_an_excluded_test_is_left_alone)
{
	assert_true(REPORT(0, PASSED, .inner_runs = 2).decision.flaky);
	assert_int_equal(ledger_of(0)->recorded, 3);
	queue_close(&the.queue, 1);
	assert_int_equal(REPORT(1, FAILED).actions, 0);
}

RUN(JUDGED(a_test_that_breaks_its_gpu_twice_is_convicted_even_if_it_passes),
    JUDGED(another_suspect_or_an_unexplained_fault_delays_a_conviction),
    JUDGED(a_suspect_that_passes_while_another_gpu_is_recovered_still_waits_for_its_check),
    JUDGED(a_skip_for_want_of_gpus_stands_only_if_the_run_may_not_use_that_many),
    JUDGED(of_repeated_passes_the_verdict_quotes_one_with_a_crashed_rank),
    JUDGED(any_gpu_of_a_job_that_fails_by_itself_delays_a_conviction),
    JUDGED(a_suspect_that_has_its_verdict_no_longer_shields_another),
    JUDGED(trouble_outside_the_tests_counts_only_on_a_healthy_gpu),
    JUDGED(a_failure_on_a_shared_gpu_is_rerun_alone_and_remembered_if_that_differs),
    JUDGED(a_test_that_needs_a_fresh_process_is_leased_only_as_the_first),
    JUDGED(a_domain_whose_failures_pass_elsewhere_is_fenced_and_they_are_forgiven),
    JUDGED(flaky_tests_raise_the_bar_for_fencing_a_domain),
    JUDGED(the_breaker_goes_by_verdicts_and_halts_at_the_fifth_trip_without_a_pass),
    JUDGED(where_retries_come_last_the_first_attempt_is_flagged_and_watched),
    JUDGED(an_inner_rerun_makes_a_test_flaky_and_an_excluded_test_is_left_alone))
