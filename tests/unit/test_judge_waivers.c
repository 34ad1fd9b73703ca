/* A bad build: when a signature's retries are waived, and the samples that keep watch on that. */
#include "tests/unit/judge_driver.h"

static struct ruling fail_for_good(int test)
{
	REPORT(test, FAILED, .signature = COMMON);
	REPORT(test, FAILED, .signature = COMMON, FRESH);
	return REPORT(test, FAILED, .signature = COMMON, FRESH);
}

static void establish_waiver(void)
{
	for (int test = TESTS - 10; test < TESTS; test++) {
		assert_false(the.judge.may_waive);
		assert_int_equal(fail_for_good(test).actions,
				 JUDGE_DO_CLOSE | (test == TESTS - 1 ? JUDGE_DO_LOG_WAIVER : 0));
	}
	assert_true(the.judge.may_waive);
}

TEST(ten_tests_that_fail_alike_in_fresh_processes_establish_a_waiver)
{
	for (int attempt = 0; attempt < 3; attempt++) {
		REPORT(10, FAILED, .signature = COMMON);
		REPORT(11, FAILED, .signature = attempt ? COMMON : OTHER, FRESH);
	}
	establish_waiver();
	assert_does(REPORT(0, FAILED, .signature = COMMON, FRESH), CLOSE);
	assert_int_equal(the.arrival, JUDGE_DO_WAIVE_RESTART);
	assert_does(REPORT(1, FAILED, .signature = OTHER, FRESH), REQUEUE);
	assert_int_equal(the.arrival, 0);
	assert_does(REPORT(1, FAILED, .signature = COMMON, FRESH), REQUEUE);
	assert_judged(ON_GPU(2, FAILED, .signature = COMMON, .process.gpu = GPU_FAILED), VOID, GPU_FAULT);
	the.facts.has_several_domains = true;
	assert_held(REPORT(3, FAILED, .signature = COMMON, FRESH));
	the.facts.wants_retries = true;
	assert_judged(REPORT(4, FAILED, .signature = COMMON, .process.follows_failure = true), FAILED, NONE);
	assert_does(the.rulings[4], REQUEUE);
}

TEST(only_an_ordinary_exception_is_waived)
{
	establish_waiver();
	assert_does(REPORT(0, TIMEDOUT, .signature = COMMON, FRESH), REQUEUE);
	assert_does(REPORT(1, FAILED, .signature = COMMON, FRESH, .seen.cause = CAUSE_SIGABRT), REQUEUE);
	assert_does(REPORT(2, FAILED, .signature = COMMON, FRESH, .names_resource = true), REQUEUE);
	assert_does(REPORT(3, FAILED, .signature = COMMON, FRESH, .shows_lasting_damage = true), REQUEUE);
	assert_does(REPORT(4, FAILED, .signature = COMMON, FRESH, .disk_full = true), REQUEUE);
	assert_int_equal(the.arrival, 0);
	the.facts.waives = false;
	assert_does(REPORT(5, FAILED, .signature = COMMON, FRESH), REQUEUE);
}

TEST(ten_failures_alike_on_a_shared_gpu_no_longer_end_their_process)
{
	struct process_history clean = { 0 };

	for (int test = 0; test < 10; test++) {
		assert_judged(REPORT(test, FAILED, .signature = COMMON, .process.on_shared_gpu = true), VOID,
			      SHARED_GPU);
		assert_int_equal(the.arrival, test == 9 ? JUDGE_DO_WAIVE_RESTART | JUDGE_DO_WARN_OF_COMMON_FAILURE : 0);
	}
	assert_true(the.judge.may_waive);
	assert_false(judge_may_lease(&the.judge, &clean, 0, false));
	the.judge.may_waive = false;
	establish_waiver();
	assert_true(judge_may_lease(&the.judge, &clean, 0, false));
	REPORT(0, INTERRUPTED);
	assert_false(judge_may_lease(&the.judge, &clean, 0, false));
	assert_judged(REPORT(10, FAILED, .signature = COMMON, .process.on_shared_gpu = true), VOID, SHARED_GPU);
}

TEST(a_failure_is_common_when_more_than_half_of_the_first_attempts_have_it)
{
	the.facts.first_attempts = 22;
	for (int test = 0; test < 13; test++) {
		REPORT(test, FAILED, .signature = COMMON);
		assert_int_equal(the.arrival, test == 11 ? JUDGE_DO_WARN_OF_COMMON_FAILURE : 0);
		REPORT(test, FAILED, .signature = COMMON);
	}
}

static int step_samples(long running, bool is_cancelled)
{
	return settle_all(judge_sample_step(&the.judge, &running, 1, is_cancelled));
}

/* Tests 0 to 5 are waived in one batch. When it ends, the first, the fourth and the last become samples. */
static void waive_six(void)
{
	restart();
	establish_waiver();
	for (int test = 0; test < 6; test++)
		assert_held(REPORT(test, FAILED, .signature = COMMON, .process.follows_failure = true));
	assert_int_equal(step_samples(1, false), 0);
	assert_int_equal(step_samples(2, false), 3);
	assert_judged(the.rulings[0], VOID, USED_PROCESS);
	assert_judged(the.rulings[3], VOID, USED_PROCESS);
	assert_judged(the.rulings[5], VOID, USED_PROCESS);
	assert_does(REPORT(0, FAILED, .signature = COMMON, FRESH), CLOSE);
	assert_does(REPORT(5, FAILED, .signature = COMMON, FRESH), CLOSE);
	assert_int_equal(step_samples(2, false), 0);
}

static void assert_rest_is_rerun(bool is_cancelled)
{
	assert_int_equal(step_samples(2, is_cancelled), 3);
	assert_judged(the.rulings[4], VOID, USED_PROCESS);
	assert_null(the.judge.sample_groups);
}

TEST(waived_failures_stand_only_if_every_sample_fails_in_the_same_way)
{
	waive_six();
	REPORT(3, FAILED, .signature = COMMON, FRESH);
	assert_int_equal(step_samples(2, false), 3);
	assert_judged(the.rulings[4], FAILED, NONE);
	assert_does(the.rulings[4], CLOSE);

	waive_six();
	assert_does(REPORT(3, PASSED, FRESH), LOG_WITHDRAWAL);
	assert_rest_is_rerun(false);
	assert_does(REPORT(6, FAILED, .signature = COMMON, FRESH), REQUEUE);

	waive_six();
	REPORT(3, FAILED, .signature = OTHER, FRESH);
	assert_rest_is_rerun(false);

	waive_six();
	queue_close(&the.queue, 3); /* It is excluded. */
	assert_rest_is_rerun(false);

	waive_six();
	assert_rest_is_rerun(true);
}

TEST(each_batch_has_its_own_samples_until_the_waiver_is_withdrawn)
{
	waive_six();
	for (int test = 10; test < 13; test++)
		submit(test, OUTCOME_FAILED, (struct ended_attempt){ .batch = test < 12 ? 2 : 3, .signature = COMMON });
	assert_int_equal(step_samples(2, false), 1);
	assert_judged(the.rulings[12], VOID, USED_PROCESS);
	REPORT(12, PASSED, FRESH);
	assert_int_equal(step_samples(2, false), 5);
	assert_judged(the.rulings[10], VOID, USED_PROCESS);
}

TEST(each_signature_has_its_own_samples_and_a_sample_needs_a_fresh_process)
{
	establish_waiver();
	*judge_signature(&the.judge, OTHER) = *judge_signature(&the.judge, COMMON);
	for (int test = 0; test < 5; test++)
		REPORT(test, FAILED, .signature = test < 3 ? COMMON : OTHER);
	assert_int_equal(step_samples(2, false), 4);
	assert_judged(the.rulings[2], VOID, USED_PROCESS);
	assert_does(REPORT(0, FAILED, .signature = COMMON), REQUEUE);
}

RUN(JUDGED(ten_tests_that_fail_alike_in_fresh_processes_establish_a_waiver),
    JUDGED(only_an_ordinary_exception_is_waived),
    JUDGED(ten_failures_alike_on_a_shared_gpu_no_longer_end_their_process),
    JUDGED(a_failure_is_common_when_more_than_half_of_the_first_attempts_have_it),
    JUDGED(waived_failures_stand_only_if_every_sample_fails_in_the_same_way),
    JUDGED(each_batch_has_its_own_samples_until_the_waiver_is_withdrawn),
    JUDGED(each_signature_has_its_own_samples_and_a_sample_needs_a_fresh_process))
