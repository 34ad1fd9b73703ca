/* Attempts that wait for a check of their GPU, and what that check decides. */
#include "tests/unit/judge_driver.h"

TEST(a_pass_counts_at_once_and_a_failure_after_a_check)
{
	assert_does(ON_GPU(0, PASSED, YOUNG, .process.gpu = GPU_FAILED), CLOSE);
	assert_held(ON_GPU(1, FAILED));
	assert_held(ON_GPU(2, MISSED));
	assert_null(tick(INFINITY).released);
	assert_int_equal(pass_check(), 2);
	assert_judged(the.rulings[1], FAILED, NONE);
	assert_int_equal(the.rulings[1].actions, JUDGE_DO_REQUEUE);
	assert_false(tick(INFINITY).check_counts);
}

TEST(a_check_clears_only_what_ended_before_it_began)
{
	ON_GPU(0, FAILED);
	watch(WATCH_CHECK_BEGAN);
	ON_GPU(1, FAILED);
	watch(WATCH_CHECK_PASSED);
	assert_int_equal(settle_all(tick(INFINITY).released), 1);
	assert_held(the.rulings[1]);
	assert_int_equal(watch(WATCH_GPU_FAILED), 1);
	assert_judged(the.rulings[1], VOID, GPU_FAULT);
}

TEST(a_check_waits_for_a_neighbour_that_failed_before_it_passed)
{
	assert_true(isinf(judge_unchecked_since(&the.gpu)));
	ON_GPU(0, FAILED);
	tick(INFINITY);
	the.facts.now = 105;
	tick(INFINITY);
	assert_near(judge_unchecked_since(&the.gpu), 100, 0);
	watch(WATCH_CHECK_BEGAN);
	watch(WATCH_CHECK_PASSED);
	assert_true(
		isinf(judge_unchecked_since(&the.gpu))); /* Two that have both passed must not wait for each other. */
	assert_false(tick(105).check_counts);
	assert_non_null(tick(105.1).released);

	watch(WATCH_CHECK_PASSED);
	assert_false(judge_gpu_step(&the.gpu, WATCH_TICK, (struct gpu_facts){ .is_discovering = true }).check_counts);
	assert_true(tick(0).check_counts); /* It has nothing to clear. */
}

TEST(a_failed_gpu_spoils_what_waits_and_what_comes_later)
{
	ON_GPU(0, FAILED);
	ON_GPU(1, SKIPPED, YOUNG);
	watch(WATCH_CHECK_PASSED);
	assert_int_equal(watch(WATCH_GPU_FAILED), 2);
	assert_false(tick(INFINITY).check_counts);
	assert_judged(the.rulings[0], VOID, GPU_FAULT);
	assert_judged(the.rulings[1], VOID, GPU_UNHEALTHY);
	assert_judged(ON_GPU(2, SKIPPED), VOID, GPU_UNHEALTHY);
	watch(WATCH_CHECK_PASSED);
	assert_false(tick(INFINITY).check_counts);

	restart();
	ON_GPU(0, FAILED);
	watch(WATCH_WRONG_RESULTS);
	assert_judged(the.rulings[0], VOID, GPU_UNHEALTHY);
	assert_judged(ON_GPU(1, FAILED), VOID, GPU_UNHEALTHY);
}

TEST(a_skip_waits_until_its_process_is_no_longer_young)
{
	assert_does(ON_GPU(0, SKIPPED, .process.young_until = 100), CLOSE);
	assert_held(ON_GPU(1, XFAILED, .process.young_until = 120));
	assert_held(ON_GPU(2, SKIPPED, YOUNG));
	assert_null(tick(INFINITY).released);
	the.facts.now = 110;
	assert_null(tick(110).released);
	assert_int_equal(settle_all(tick(111).released), 1);
	assert_judged(the.rulings[2], SKIPPED, NONE);
	ON_GPU(3, FAILED);
	the.facts.now = 130;
	assert_null(tick(INFINITY).released); /* That failure may be the start of a reset. */
}

TEST(a_reset_elsewhere_spoils_only_young_processes)
{
	ON_GPU(0, SKIPPED, YOUNG);
	ON_GPU(1, FAILED, YOUNG);
	ON_GPU(2, FAILED);
	assert_int_equal(watch(WATCH_FAULT_ELSEWHERE), 1);
	assert_judged(the.rulings[0], VOID, GPU_UNHEALTHY);
	assert_held(ON_GPU(3, FAILED, .process.gpu = GPU_UNSOUND));
	assert_int_equal(pass_check(), 3);
	assert_judged(the.rulings[1], VOID, GPU_UNHEALTHY);
	assert_judged(the.rulings[2], FAILED, NONE);
	assert_judged(the.rulings[3], VOID, GPU_UNHEALTHY);

	ON_GPU(4, FAILED, .process.gpu = GPU_UNSOUND);
	watch(WATCH_FAULT_IN_HIVE);
	assert_judged(the.rulings[4], VOID, GPU_FAULT);
}

TEST(without_a_check_a_failure_runs_again_and_a_skip_does_so_once)
{
	for (int round = 0; round < 2; round++) {
		ON_GPU(0, FAILED);
		ON_GPU(1, SKIPPED, YOUNG);
		watch(WATCH_GIVEN_UP);
		assert_judged(the.rulings[0], INTERRUPTED, UNCHECKED);
		assert_int_equal(the.rulings[1].judged.outcome, round ? OUTCOME_SKIPPED : OUTCOME_INTERRUPTED);
	}
}

RUN(JUDGED(a_pass_counts_at_once_and_a_failure_after_a_check), JUDGED(a_check_clears_only_what_ended_before_it_began),
    JUDGED(a_check_waits_for_a_neighbour_that_failed_before_it_passed),
    JUDGED(a_failed_gpu_spoils_what_waits_and_what_comes_later),
    JUDGED(a_skip_waits_until_its_process_is_no_longer_young), JUDGED(a_reset_elsewhere_spoils_only_young_processes),
    JUDGED(without_a_check_a_failure_runs_again_and_a_skip_does_so_once))
