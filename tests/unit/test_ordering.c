#include "daemon/core/claim.h"
#include "daemon/core/ordering.h"
#include "tests/unit/unit.h"

enum { MOST_TESTS = 600, MOST_FILES = 30 };

static const struct track_record STEADY = { .is_known = true, .verdicts = 8 };
static const struct track_record RECOVERED = { .is_known = true, .verdicts = 8, .failures = 2 };
static const struct track_record FAILING = { .is_known = true, .verdicts = 8, .failures = 1 };
static const struct track_record BRAND_NEW = { 0 };

struct suite {
	struct ordering_test tests[MOST_TESTS];
	struct ordering_file files[MOST_FILES];
	size_t test_count, file_count;
	double start_cost;
};

/* Returns the file's first test. */
static struct ordering_test *add_file(struct suite *suite, int count, double seconds, struct track_record record)
{
	struct ordering_test *first = &suite->tests[suite->test_count];

	while (count--)
		suite->tests[suite->test_count++] =
			(struct ordering_test){ .file = (int)suite->file_count, .seconds = seconds, .record = record };
	suite->files[suite->file_count++].batch_size = INT_MAX;
	return first;
}

static struct ordering order_of(const struct suite *suite, double time_left)
{
	return ordering_make(&(struct ordering_facts){ .tests = suite->tests,
						       .test_count = suite->test_count,
						       .files = suite->files,
						       .file_count = suite->file_count,
						       .start_cost = suite->start_cost,
						       .time_left = time_left,
						       .slots = 1 });
}

/* `expected` has a letter for the file of each part. */
static void assert_files(const struct suite *suite, double time_left, const char *expected)
{
	SCOPED(ordering) struct ordering ordering = order_of(suite, time_left);
	char found[MOST_TESTS + 1] = "";

	for (size_t i = 0; i < ordering.part_count; i++)
		found[i] = (char)('a' + ordering.parts[i].file);
	assert_string_equal(found, expected);
}

TEST(changes_and_new_tests_go_first_and_known_failures_last)
{
	struct suite suite = { .start_cost = 1 };

	add_file(&suite, 1, 0.1, FAILING);
	add_file(&suite, 1, 9, STEADY);
	add_file(&suite, 1, 1, STEADY);
	add_file(&suite, 1, 1, STEADY)->relation = RELATION_WORD;
	add_file(&suite, 1, 1, RECOVERED);
	add_file(&suite, 1, -1, BRAND_NEW);
	add_file(&suite, 1, 1, STEADY)->relation = RELATION_USES;
	add_file(&suite, 1, 9, STEADY)->relation = RELATION_EDITED;
	assert_files(&suite, INFINITY, "hgfedcba");
	assert_files(&suite, 20, "hgfedcba");
}

TEST(without_history_the_usual_order_stays_and_no_file_is_cut)
{
	struct suite suite = { 0 };

	for (int file = 0; file < 4; file++)
		add_file(&suite, 100, -1, BRAND_NEW);
	assert_files(&suite, 10, "abcd");
}

TEST(the_start_of_a_process_counts)
{
	struct suite suite = { 0 };

	add_file(&suite, 1, 0.1, STEADY);
	add_file(&suite, 20, 1, STEADY);
	assert_files(&suite, INFINITY, "ab");
	suite.start_cost = 10;
	assert_files(&suite, INFINITY, "ba");
	suite.files[1].batch_size = 1;
	assert_files(&suite, INFINITY, "ab");
}

TEST(given_durations_of_whole_files_serve_where_there_is_no_history)
{
	struct suite suite = { .start_cost = 1 };

	add_file(&suite, 5, -1, BRAND_NEW);
	add_file(&suite, 5, -1, BRAND_NEW);
	suite.files[0].seconds = 100;
	suite.files[1].seconds = 10;
	assert_files(&suite, INFINITY, "ba");
}

TEST(a_likely_failure_at_the_end_of_a_huge_file_is_reached)
{
	struct suite suite = { .start_cost = 2 };

	add_file(&suite, 500, 1, STEADY)[480].record = RECOVERED;
	SCOPED(ordering) struct ordering ordering = order_of(&suite, 60);
	size_t at = 0;

	while (ordering.tests[at] != 480)
		at++;
	assert_true(at < 50 && at < ordering.parts[0].to);
	suite.files[0].is_indivisible = true;
	assert_files(&suite, 60, "a");
}

TEST(a_test_that_is_longer_than_the_limit_holds_up_no_other)
{
	struct suite suite = { 0 };

	add_file(&suite, 3, 1, STEADY)->seconds = 100;
	add_file(&suite, 15, 1, STEADY);
	suite.tests[0].record.waits = 50;
	SCOPED(ordering) struct ordering ordering = order_of(&suite, 20);

	assert_int_equal(ordering.tests[suite.test_count - 1], 0);
}

/* Runs tests in the order until the time is over, and remembers what the store would. They take `slowness` times as
 * long as is known. */
static void run_once(struct suite *suite, double limit, double slowness, int *runs)
{
	SCOPED(ordering) struct ordering ordering = order_of(suite, limit);
	bool is_listed[MOST_TESTS] = { 0 };
	double now = 0;

	ARRAY_EACH(part, ordering.parts, ordering.part_count) {
		now += suite->start_cost;
		for (size_t at = part->from; at < part->to; at++) {
			int index = ordering.tests[at];
			struct ordering_test *test = &suite->tests[index];

			assert_false(is_listed[index]);
			is_listed[index] = true;
			assert_int_equal(test->file, part->file);
			assert_true(at == part->from || ordering.tests[at - 1] < index);
			now += slowness * test->seconds;
			test->record.is_known = true;
			test->record.waits = now <= limit ? 0 : test->record.waits + 1;
			runs[index] += now <= limit;
		}
	}
	assert_int_equal(ordering.parts[ordering.part_count - 1].to, suite->test_count);
}

static int runs_until_all_have_run(struct suite *suite, double limit, double slowness)
{
	int runs[MOST_TESTS] = { 0 }, count = 0;

	for (size_t waiting = 0; waiting < suite->test_count && count < 1000; count++) {
		run_once(suite, limit, slowness, runs);
		while (waiting < suite->test_count && runs[waiting])
			waiting++;
	}
	return count;
}

TEST(one_huge_file_is_gone_through_with_little_repeated)
{
	struct suite suite = { .start_cost = 2 };

	add_file(&suite, 500, 1, STEADY);
	for (int round = 0; round < 3; round++)
		assert_in_range(runs_until_all_have_run(&suite, 52, 1), 10, 11);
}

/* The edited and flaky tests stay so from run to run, and may need more than all of the time. */
TEST(every_test_has_its_turn_whatever_competes_with_it)
{
	const struct track_record records[] = { STEADY, RECOVERED, FAILING, BRAND_NEW };

	EACH_SEED(40) {
		struct suite suite = { .start_cost = below(4) };
		double limit = 60, slowness = 0.5 + drand48(), total = 0;

		for (int files = 1 + below(12); files--;) {
			int count = 1 + below(40);
			struct ordering_test *tests = add_file(&suite, count, 1, records[below(4)]);
			enum relation relation = below(5) ? RELATION_NONE : RELATION_EDITED;

			ARRAY_EACH(test, tests, count) {
				test->relation = relation;
				test->seconds = below(20) ? 2 * drand48() : 25 * drand48();
				total += test->seconds;
			}
			total += suite.start_cost;
		}
		assert_in_range(runs_until_all_have_run(&suite, limit, slowness), 1, 6 * ceil(total / limit) + 4);
	}
}

static int claim_for(struct queue *queue, int owner)
{
	return claim_piece(queue,
			   &(struct claim){ .owner = owner, .slots = 2, .time_left = INFINITY, .warm_suite = -1 });
}

TEST(slots_that_share_a_session_take_its_parts_in_order)
{
	SCOPED(queue) struct queue queue = { .is_ordered = true };

	for (int node = 0; node < 20; node++) {
		queue_add(&queue, 0, 1, false);
		queue.nodes[node].part = node / 2;
	}
	queue_arrange(&queue, (struct retry_policy){ .repeat = 1 }, false);
	int pieces[] = { claim_for(&queue, 1), claim_for(&queue, 2) };

	for (int node = 0; node < 20; node++) {
		int own = pieces[node / 2 % 2];

		if (queue_peek(&queue, own, INFINITY) < 0)
			assert_true(claim_more(&queue, own));
		assert_int_equal(queue_peek(&queue, own, INFINITY), node);
		queue_lease(&queue, node);
	}
}

TEST(serial_tests_keep_their_place_and_retries_come_before_extra_tests)
{
	SCOPED(queue) struct queue queue = { .is_ordered = true, .retries_last = true };
	struct retry_policy policy = { .retries = 1, .repeat = 1 };

	for (int suite = 0; suite < 4; suite++)
		queue_add(&queue, suite, 1 + suite, suite == 1);
	queue.suites[3].is_extra = true;
	ledger_apply(&queue.nodes[0].ledger, policy, (struct judged){ .outcome = OUTCOME_FAILED }, 1);
	queue_arrange(&queue, policy, true);
	for (int i = 0; i < 4; i++)
		assert_int_equal(queue.pieces[claim_for(&queue, 1 + i)].suite, ((int[]){ 1, 2, 0, 3 })[i]);
}

TEST(the_suites_of_a_file_that_is_kept_whole_run_one_at_a_time)
{
	SCOPED(queue) struct queue queue = { .is_ordered = true, .kept_whole = WHOLE_SUITES };

	for (int suite = 0; suite < 2; suite++) {
		queue_add(&queue, suite, 1, false);
		queue.suites[suite].first_of_file = 1;
	}
	queue_arrange(&queue, (struct retry_policy){ .repeat = 1 }, false);
	assert_int_equal(claim_for(&queue, 1), 0);
	assert_int_equal(claim_for(&queue, 2), NO_PIECE);
	queue_close(&queue, 0);
	queue_release(&queue, 0);
	assert_int_equal(claim_for(&queue, 2), 1);
}

RUN(CASE(changes_and_new_tests_go_first_and_known_failures_last),
    CASE(without_history_the_usual_order_stays_and_no_file_is_cut), CASE(the_start_of_a_process_counts),
    CASE(given_durations_of_whole_files_serve_where_there_is_no_history),
    CASE(a_likely_failure_at_the_end_of_a_huge_file_is_reached),
    CASE(a_test_that_is_longer_than_the_limit_holds_up_no_other),
    CASE(one_huge_file_is_gone_through_with_little_repeated), CASE(every_test_has_its_turn_whatever_competes_with_it),
    CASE(slots_that_share_a_session_take_its_parts_in_order),
    CASE(serial_tests_keep_their_place_and_retries_come_before_extra_tests),
    CASE(the_suites_of_a_file_that_is_kept_whole_run_one_at_a_time))
