#include "daemon/core/time_limit.h"
#include "tests/unit/unit.h"

static const struct retry_policy TWO_RETRIES = { .retries = 2, .repeat = 1 };
static const struct judged FAILURE = { .outcome = OUTCOME_FAILED };

static struct queue queue_of(int tests, double history)
{
	struct queue queue = { 0 };

	for (int i = 0; i < tests; i++)
		queue_add(&queue, 0, history, false);
	queue_arrange(&queue, TWO_RETRIES, false);
	return queue;
}

TEST(work_stops_before_the_limit_or_the_window_whichever_is_first)
{
	struct time_limit limit = time_limit_of(1200, 1000);
	struct window early = { .stop_at = 1960, .opening = { .opens = 0, .closes = 2000 } },
		      none = { .stop_at = INFINITY };

	assert_near(limit.stop.at, 2160, 0);
	assert_near(limit.stop.kill_at, 2190, 0);
	assert_near(time_limit_of(8, 0).stop.at, 7, 0);
	assert_true(isinf(time_limit_of(0, 1000).stop.at));
	assert_int_equal(window_first_stop(&early, limit.stop).cause, CAUSE_WINDOW);
	assert_int_equal(window_first_stop(&none, limit.stop).cause, CAUSE_TIME_LIMIT);
}

TEST(only_an_untried_test_that_is_known_to_be_too_long_is_passed_over)
{
	struct time_limit limit = time_limit_of(1200, 0);
	struct queue queue = queue_of(4, 100);

	assert_false(time_limit_passes_over(&limit, &queue, 0, 1059));
	assert_true(time_limit_passes_over(&limit, &queue, 0, 1061));
	queue.nodes[1].history = -1;
	assert_false(time_limit_passes_over(&limit, &queue, 1, 1159));
	ledger_apply(&queue.nodes[2].ledger, TWO_RETRIES, FAILURE, 1);
	assert_false(time_limit_passes_over(&limit, &queue, 2, 1159));
	queue_report(&queue, 3, 900); /* A hang does not make the others seem long. */
	assert_false(time_limit_passes_over(&limit, &queue, 0, 1059));
	queue_drop(&queue);
}

TEST(waiting_retries_get_the_end_of_the_time_but_at_most_a_fifth)
{
	struct time_limit limit = time_limit_of(1200, 0);
	struct queue queue = queue_of(100, 4);

	assert_true(isinf(time_limit_retries_at(&limit, &queue, 1, 1)));
	ledger_apply(&queue.nodes[0].ledger, TWO_RETRIES, FAILURE, 1);
	assert_near(time_limit_retries_at(&limit, &queue, 1, 1), 1160 - 20, 1e-6);
	assert_near(time_limit_retries_at(&limit, &queue, 1, 8), 1160 - 20, 1e-6);
	for (int node = 1; node < 100; node++)
		ledger_apply(&queue.nodes[node].ledger, TWO_RETRIES, FAILURE, 1);
	assert_near(time_limit_retries_at(&limit, &queue, 1, 1), 1160 - 240, 1e-6);
	queue_drop(&queue);
}

TEST(a_failure_that_the_limit_cuts_short_is_never_not_run)
{
	struct ledger untried = { 0 }, retried = { 0 }, repeated = { 0 };

	assert_false(time_limit_verdict(&untried, 1, 0, CAUSE_NONE).is_verdict);
	assert_int_equal(time_limit_verdict(&untried, 1, 7, CAUSE_UNCHECKED).outcome, OUTCOME_FAILED);
	assert_int_equal(time_limit_verdict(&untried, 1, 7, CAUSE_SHARED_GPU).attempt, 7);
	assert_int_equal(time_limit_verdict(&untried, 1, 7, CAUSE_GPU_FAULT).outcome, OUTCOME_MISSED);
	ledger_apply(&retried, TWO_RETRIES, (struct judged){ .outcome = OUTCOME_TIMEDOUT }, 3);
	assert_int_equal(time_limit_verdict(&retried, 1, 2, CAUSE_SHARED_GPU).outcome, OUTCOME_TIMEDOUT);
	assert_int_equal(time_limit_verdict(&retried, 1, 2, CAUSE_SHARED_GPU).attempt, 3);
	ledger_apply(&repeated, (struct retry_policy){ .repeat = 5 }, (struct judged){ .outcome = OUTCOME_PASSED }, 4);
	assert_int_equal(time_limit_verdict(&repeated, 5, 0, CAUSE_NONE).outcome, OUTCOME_PASSED);
	assert_int_equal(time_limit_verdict(&repeated, 5, 5, CAUSE_UNCHECKED).outcome, OUTCOME_FAILED);
}

RUN(CASE(work_stops_before_the_limit_or_the_window_whichever_is_first),
    CASE(only_an_untried_test_that_is_known_to_be_too_long_is_passed_over),
    CASE(waiting_retries_get_the_end_of_the_time_but_at_most_a_fifth),
    CASE(a_failure_that_the_limit_cuts_short_is_never_not_run))
