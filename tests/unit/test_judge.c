/* The judge, driven as the engine drives it. Each test pins one rule, with its threshold. */
#include "daemon/core/judge.h"
#include "tests/unit/unit.h"

enum { TESTS = 64, ATTEMPTS = 256, COMMON = 1, OTHER = 2 };

static struct {
	struct queue queue;
	struct judge judge;
	struct gpu_watch gpu;
	struct judge_facts facts;
	struct streak streak;
	struct domain_evidence evidence[2]; /* of the GPUs whose sets are 1 and 2 */
	struct known_domain domains[2];
	int trips, count;
	struct ended_attempt attempts[ATTEMPTS];
	struct ruling rulings[TESTS]; /* the latest about each test */
	unsigned arrival;             /* what judge_arrive last returned */
} the;

static int begin(void **state)
{
	the = (__typeof__(the)){ .judge.queue = &the.queue };
	the.facts = (struct judge_facts){ .now = 100,
					  .policy = { .retries = 2, .repeat = 1 },
					  .waives = true,
					  .hive_count = 1,
					  .hive_watched = 100,
					  .domains = the.domains,
					  .domain_count = ARRAY_LEN(the.domains),
					  .streak = &the.streak,
					  .trips = &the.trips };
	for (size_t gpu = 0; gpu < ARRAY_LEN(the.domains); gpu++)
		the.domains[gpu] = (struct known_domain){ .set = device_bit(gpu), .evidence = &the.evidence[gpu] };
	for (int test = 0; test < TESTS; test++) {
		queue_add(&the.queue, 0, -1, false);
		judge_add_test(&the.judge);
	}
	assert_int_equal(judge_add_signature(&the.judge), COMMON);
	assert_int_equal(judge_add_signature(&the.judge), OTHER);
	queue_arrange(&the.queue, the.facts.policy, false);
	return 0;
}

static int end(void **state)
{
	judge_abandon_samples(&the.judge);
	judge_drop(&the.judge);
	queue_drop(&the.queue);
	return 0;
}

static void restart(void)
{
	end(NULL);
	begin(NULL);
}

static struct ledger *ledger_of(int test)
{
	return &the.queue.nodes[test].ledger;
}

static struct ruling settle(struct ended_attempt *attempt)
{
	struct ruling ruling = judge_rule(&the.judge, attempt, &the.facts);

	if (attempt->kind == ATTEMPT_OF_TEST && ruling.actions == JUDGE_DO_STORE)
		ruling = judge_count(&the.judge, attempt, ruling.judged, &the.facts);
	if (ruling.actions & JUDGE_DO_CLOSE)
		queue_close(&the.queue, attempt->node);
	the.rulings[attempt->node] = ruling;
	return ruling;
}

static int settle_all(struct ended_attempt *released)
{
	int count = 0;

	LIST_EACH(attempt, released) {
		settle(attempt);
		count++;
	}
	return count;
}

static struct ruling submit(int test, enum outcome outcome, struct ended_attempt details)
{
	assert_true(the.count < ATTEMPTS);
	struct ended_attempt *attempt = &the.attempts[the.count++];

	*attempt = details;
	attempt->node = test;
	attempt->row = the.count;
	attempt->seen.outcome = outcome;
	attempt->has_duration = true;
	the.arrival = judge_arrive(&the.judge, attempt, &the.facts);
	return settle(attempt);
}

/* An attempt on the cpu, or on the GPU. The further arguments are its fields. */
#define REPORT(test, outcome, ...) submit(test, OUTCOME_##outcome, (struct ended_attempt){ .batch = 1, __VA_ARGS__ })
#define ON_GPU(test, outcome, ...) REPORT(test, outcome, .gpu = &the.gpu, __VA_ARGS__)
#define FRESH .process.is_on_first_node = true
#define YOUNG .process.young_until = 110

#define assert_judged(result, expected_outcome, expected_cause)                                                        \
	do {                                                                                                           \
		struct ruling got = (result);                                                                          \
		assert_int_not_equal(got.actions, JUDGE_DO_HOLD);                                                      \
		assert_int_equal(got.judged.outcome, OUTCOME_##expected_outcome);                                      \
		assert_int_equal(got.judged.cause, CAUSE_##expected_cause);                                            \
	} while (0)
#define assert_held(ruling) assert_int_equal((ruling).actions, JUDGE_DO_HOLD)
#define assert_does(ruling, action) assert_true((ruling).actions &JUDGE_DO_##action)
#define assert_does_not(ruling, action) assert_false((ruling).actions &JUDGE_DO_##action)

static struct gpu_step tick(double neighbours_failed_since)
{
	return judge_gpu_step(
		&the.gpu, WATCH_TICK,
		(struct gpu_facts){ .now = the.facts.now, .neighbours_failed_since = neighbours_failed_since });
}

/* Returns how many attempts the event releases. */
static int watch(enum gpu_event event)
{
	return settle_all(judge_gpu_step(&the.gpu, event, (struct gpu_facts){ .now = the.facts.now }).released);
}

static int pass_check(void)
{
	watch(WATCH_CHECK_BEGAN);
	watch(WATCH_CHECK_PASSED);
	return settle_all(tick(INFINITY).released);
}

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

enum { GOES_ON = -1 };

static int event_after(struct process_history *process, struct process_facts facts)
{
	enum batch_event event;

	facts.outcome = OUTCOME_FAILED;
	return judge_process_event(process, facts, &event) ? (int)event : GOES_ON;
}

#define EVENT(process, ...) event_after(process, (struct process_facts){ __VA_ARGS__ })

TEST(after_a_failure_a_process_goes_on_only_if_it_is_fit)
{
	struct process_history process = { 0 }, saw_fault = { .saw_fault = true },
			       has_skip = { .has_rerun_skip = true };
	enum batch_event event;

	assert_false(judge_process_event(&process, (struct process_facts){ .outcome = OUTCOME_PASSED }, &event));
	assert_int_equal(EVENT(&process, .restart_waived = true), BATCH_STOPS_ITSELF);
	assert_int_equal(EVENT(&process, .runner_goes_on = true), GOES_ON);
	assert_int_equal(EVENT(&process, .waits = true), BATCH_STOP);
	assert_int_equal(EVENT(&process, .went_on = true), BATCH_STOP);
	assert_int_equal(EVENT(&process, .waits = true, .runner_goes_on = true), BATCH_ASKS);
	assert_int_equal(EVENT(&process, .waits = true, .runner_goes_on = true, .is_spoiled = true), BATCH_STOP);
	assert_int_equal(EVENT(&saw_fault, .waits = true, .runner_goes_on = true, .restart_waived = true), BATCH_STOP);
	assert_int_equal(EVENT(&has_skip, .waits = true, .restart_waived = true), BATCH_STOP);
	assert_false(process.follows_failure);
	assert_int_equal(EVENT(&process, .waits = true, .restart_waived = true), BATCH_RESTART_WAIVED);
	assert_true(process.follows_failure);
	for (int waived = 2; waived <= 500; waived++)
		assert_int_equal(EVENT(&process, .went_on = true, .restart_waived = true),
				 waived < 500 ? GOES_ON : BATCH_STOP);
}

TEST(a_process_that_sees_no_gpu_runs_nothing_and_five_in_a_row_halt_the_run)
{
	int in_a_row = 4;

	assert_int_equal(judge_process_start(&in_a_row, false, false), 0);
	for (int start = 1; start <= 6; start++) {
		assert_int_equal(judge_process_start(&in_a_row, true, true), JUDGE_DO_DISCARD_PROCESS);
		assert_int_equal(judge_process_start(&in_a_row, true, false), JUDGE_DO_DISCARD_PROCESS |
										      JUDGE_DO_NOTE_HOST_FAULT |
										      (start == 5 ? JUDGE_DO_HALT : 0));
	}
}

TEST(a_process_is_young_for_thirty_seconds_and_discovery_restarts_three_times)
{
	struct process_history process = { 0 };
	int faults = 0;

	judge_process_ready(&process, 100);
	assert_false(judge_process_fault(&process, GPU_UNSOUND, 130));
	assert_true(judge_process_fault(&process, GPU_UNSOUND, 129.9) && process.gpu == GPU_UNSOUND);
	assert_true(judge_process_fault(&process, GPU_FAILED, 1000));
	assert_true(judge_process_fault(&process, GPU_UNSOUND, 129.9) && process.gpu == GPU_FAILED);
	for (int fault = 1; fault <= 4; fault++)
		assert_int_equal(judge_restarts_discovery(&faults), fault <= 3);
}

#define JUDGED(name) cmocka_unit_test_setup_teardown(name, begin, end)

RUN(JUDGED(a_pass_counts_at_once_and_a_failure_after_a_check), JUDGED(a_check_clears_only_what_ended_before_it_began),
    JUDGED(a_check_waits_for_a_neighbour_that_failed_before_it_passed),
    JUDGED(a_failed_gpu_spoils_what_waits_and_what_comes_later),
    JUDGED(a_skip_waits_until_its_process_is_no_longer_young), JUDGED(a_reset_elsewhere_spoils_only_young_processes),
    JUDGED(without_a_check_a_failure_runs_again_and_a_skip_does_so_once),
    JUDGED(a_test_that_breaks_its_gpu_twice_is_convicted_even_if_it_passes),
    JUDGED(another_suspect_or_an_unexplained_fault_delays_a_conviction),
    JUDGED(a_suspect_that_passes_while_another_gpu_is_recovered_still_waits_for_its_check),
    JUDGED(a_skip_for_want_of_gpus_stands_only_if_the_run_may_not_use_that_many),
    JUDGED(of_repeated_passes_the_verdict_quotes_one_with_a_crashed_rank),
    JUDGED(any_gpu_of_a_job_that_fails_by_itself_delays_a_conviction),
    JUDGED(a_suspect_that_has_its_verdict_no_longer_shields_another),
    JUDGED(trouble_outside_the_tests_counts_only_on_a_healthy_gpu),
    JUDGED(a_failure_on_a_shared_gpu_is_rerun_alone_and_remembered_if_that_differs),
    JUDGED(a_test_that_needs_a_fresh_process_is_leased_only_as_the_first),
    JUDGED(ten_tests_that_fail_alike_in_fresh_processes_establish_a_waiver),
    JUDGED(only_an_ordinary_exception_is_waived),
    JUDGED(ten_failures_alike_on_a_shared_gpu_no_longer_end_their_process),
    JUDGED(a_failure_is_common_when_more_than_half_of_the_first_attempts_have_it),
    JUDGED(waived_failures_stand_only_if_every_sample_fails_in_the_same_way),
    JUDGED(each_batch_has_its_own_samples_until_the_waiver_is_withdrawn),
    JUDGED(each_signature_has_its_own_samples_and_a_sample_needs_a_fresh_process),
    JUDGED(a_domain_whose_failures_pass_elsewhere_is_fenced_and_they_are_forgiven),
    JUDGED(flaky_tests_raise_the_bar_for_fencing_a_domain),
    JUDGED(the_breaker_goes_by_verdicts_and_halts_at_the_fifth_trip_without_a_pass),
    JUDGED(where_retries_come_last_the_first_attempt_is_flagged_and_watched),
    JUDGED(an_inner_rerun_makes_a_test_flaky_and_an_excluded_test_is_left_alone),
    JUDGED(after_a_failure_a_process_goes_on_only_if_it_is_fit),
    JUDGED(a_process_that_sees_no_gpu_runs_nothing_and_five_in_a_row_halt_the_run),
    JUDGED(a_process_is_young_for_thirty_seconds_and_discovery_restarts_three_times))
