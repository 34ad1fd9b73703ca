#include "daemon/core/eta.h"
#include "tests/unit/unit.h"

static const struct eta_conditions ONE_SLOT = { .slots = 1, .repeat = 1, .batch_size = 1 << 30 };

static const struct eta_prior NOTHING = { .source = ETA_UNKNOWN };

static void add_tests(struct eta *eta, struct eta_prior prior, int tests, int finished, double seconds)
{
	int group = eta_add_class(eta);

	for (int i = 0; i < tests; i++)
		eta_add_test(eta, group, prior);
	for (int i = 0; i < finished; i++)
		eta_close_test(eta, group, prior, seconds);
}

static void add_class(struct eta *eta, size_t suite, int tests, float history, int finished, double seconds)
{
	if (eta->suite_count <= suite)
		eta_add_suite(eta, ETA_PROCESS_PER_SUITE);
	add_tests(eta, history < 0 ? NOTHING : (struct eta_prior){ .source = ETA_HISTORY, .seconds = history }, tests,
		  finished, seconds);
}

/* Adds a file of 100 tests, each of which is given a second. */
static void add_given_file(struct eta *eta, enum eta_source source, int finished, double seconds)
{
	eta_add_suite(eta, ETA_PROCESS_PER_SUITE);
	add_tests(eta, (struct eta_prior){ .source = source, .seconds = 1 }, 100, finished, seconds);
}

static double width_of(struct forecast forecast)
{
	return (forecast.conservative - forecast.fast) / forecast.point;
}

static struct forecast forecast_of(const struct eta *eta, struct eta_conditions conditions)
{
	struct forecast forecast;

	assert_true(eta_forecast(eta, &conditions, &forecast));
	assert_true(forecast.fast <= forecast.point && forecast.point <= forecast.conservative);
	return forecast;
}

TEST(there_is_none_without_a_basis_and_a_weak_one_says_so)
{
	SCOPED(eta) struct eta eta = { 0 };
	struct forecast forecast;

	add_class(&eta, 0, 100, -1, 0, 0);
	assert_false(eta_forecast(&eta, &ONE_SLOT, &forecast));
	add_class(&eta, 1, 5, -1, 5, 1);
	forecast = forecast_of(&eta, ONE_SLOT);
	assert_true(forecast.confidence == CONFIDENCE_LOW && forecast.by_others == 100);
}

TEST(one_quick_suite_is_no_basis_for_many)
{
	SCOPED(eta) struct eta eta = { 0 };
	struct forecast forecast;

	for (size_t suite = 0; suite < 20; suite++)
		add_class(&eta, suite, 10, -1, suite < 2 ? 10 : 0, 0.01);
	assert_false(eta_forecast(&eta, &ONE_SLOT, &forecast));
	eta_close_test(&eta, 2, NOTHING, 0.01);
	assert_true(eta_forecast(&eta, &ONE_SLOT, &forecast));
}

TEST(what_must_run_alone_is_not_divided_among_the_jobs)
{
	SCOPED(eta) struct eta eta = { 0 };
	struct eta_conditions shared = {
		.slots = 8, .repeat = 1, .batch_size = 1 << 30, .shared_devices = 1, .jobs = 8, .serial = 200
	};

	add_class(&eta, 0, 3000, -1, 1000, 2);
	for (int i = 0; i < 1000; i++)
		eta_close_lone_test(&eta, 0, NOTHING, 1);
	assert_near(forecast_of(&eta, shared).point, 800 * 2 / 8.0 + 200 * 1, 10);

	/* Spares have hidden every start so far, but none runs beside a test that has the GPU to itself. */
	shared.lone_starts = 50;
	shared.lone_start_cost = 8;
	assert_near(forecast_of(&eta, shared).point, 800 * 2 / 8.0 + 200 * 1 + 50 * 8, 10);
}

TEST(history_is_scaled_by_how_this_run_compares)
{
	SCOPED(eta) struct eta eta = { 0 };

	for (size_t suite = 0; suite < 4; suite++)
		add_class(&eta, suite, 200, 10, 200, 20);
	add_class(&eta, 4, 100, 30, 0, 0);
	struct forecast forecast = forecast_of(&eta, ONE_SLOT);

	assert_near(forecast.point, 6000, 350);
	assert_true(forecast.confidence != CONFIDENCE_LOW && forecast.by_prior[ETA_HISTORY] == 100);
}

TEST(a_class_is_believed_over_its_suite)
{
	SCOPED(eta) struct eta eta = { 0 };

	add_class(&eta, 0, 500, -1, 500, 0.1);
	add_class(&eta, 0, 200, -1, 100, 10);
	assert_near(forecast_of(&eta, ONE_SLOT).point, 1000, 50);
}

TEST(starts_retries_and_slots_count)
{
	SCOPED(eta) struct eta eta = { 0 };
	struct eta_conditions each_alone = { .slots = 4, .repeat = 1, .batch_size = 1, .start_cost = 9 };

	add_class(&eta, 0, 2000, 1, 1000, 1);
	assert_near(forecast_of(&eta, each_alone).point, 1000 * (1 + 9) / 4.0, 20);
	for (int i = 0; i < 100; i++)
		eta_note_retry(&eta, 5);
	assert_near(forecast_of(&eta, ONE_SLOT).point, 1500, 20);
	eta_forget_retries(&eta);
	assert_near(forecast_of(&eta, ONE_SLOT).point, 1000, 20);
}

TEST(a_listed_test_counts_for_itself_alone)
{
	SCOPED(eta) struct eta eta = { 0 };
	const struct eta_prior listed = { .source = ETA_LISTED, .seconds = 1000 };
	struct forecast forecast;

	add_class(&eta, 0, 200, -1, 0, 0);
	eta_add_test(&eta, 0, (struct eta_prior){ .source = ETA_LISTED, .seconds = 50 });
	assert_false(eta_forecast(&eta, &ONE_SLOT, &forecast));
	eta_drop(&eta);
	add_class(&eta, 0, 200, -1, 100, 1);
	eta_add_test(&eta, 0, listed);
	assert_near(forecast_of(&eta, ONE_SLOT).point, 1100, 5);
	eta_close_test(&eta, 0, listed, 900);
	assert_near(forecast_of(&eta, ONE_SLOT).point, 100, 5);
}

TEST(given_durations_are_a_basis_at_once_and_the_range_narrows_as_they_prove_right)
{
	SCOPED(eta) struct eta eta = { 0 };

	for (int i = 0; i < 20; i++)
		add_given_file(&eta, ETA_GIVEN_FILE, 0, 0);
	struct forecast before = forecast_of(&eta, ONE_SLOT);

	assert_true(before.fast < 1000 && before.conservative > 4000 && before.by_prior[ETA_GIVEN_FILE] == 2000);
	for (int i = 0; i < 20; i++)
		add_given_file(&eta, ETA_GIVEN_FILE, 100, 3);
	assert_near(forecast_of(&eta, ONE_SLOT).point, 6000, 200);
	assert_true(width_of(forecast_of(&eta, ONE_SLOT)) < 0.6);
}

TEST(files_that_disagree_widen_the_range)
{
	SCOPED(eta) struct eta steady = { 0 };
	SCOPED(eta) struct eta erratic = { 0 };

	for (int i = 0; i < 40; i++) {
		add_given_file(&steady, ETA_GIVEN_TEST, i < 30 ? 100 : 0, 2);
		add_given_file(&erratic, ETA_GIVEN_TEST, i < 30 ? 100 : 0, i % 2 ? 3.5 : 0.5);
	}
	assert_true(width_of(forecast_of(&erratic, ONE_SLOT)) > 1.2 * width_of(forecast_of(&steady, ONE_SLOT)));
}

TEST(a_file_that_the_other_machine_skipped_does_not_inflate_the_rest)
{
	SCOPED(eta) struct eta eta = { 0 };

	for (int i = 0; i < 40; i++)
		add_given_file(&eta, ETA_GIVEN_TEST, i < 20 ? 100 : 0, 1);
	eta_add_suite(&eta, ETA_PROCESS_PER_SUITE);
	add_tests(&eta, (struct eta_prior){ .source = ETA_GIVEN_TEST, .seconds = 0.01F }, 100, 100, 20);
	assert_near(forecast_of(&eta, ONE_SLOT).point, 2000, 100);
}

TEST(history_and_given_durations_have_a_scale_each)
{
	SCOPED(eta) struct eta eta = { 0 };

	for (int i = 0; i < 20; i++) {
		add_given_file(&eta, ETA_HISTORY, i ? 100 : 0, 1);
		add_given_file(&eta, ETA_GIVEN_TEST, i ? 100 : 0, 4);
	}
	assert_near(forecast_of(&eta, ONE_SLOT).scales[ETA_HISTORY], 1, 0.05);
	assert_near(forecast_of(&eta, ONE_SLOT).scales[ETA_GIVEN_TEST], 4, 0.2);
}

TEST(the_files_of_a_session_need_no_starts_but_its_tests_have_a_cost)
{
	SCOPED(eta) struct eta eta = { 0 };
	struct eta_conditions conditions = ONE_SLOT;

	for (int i = 0; i < 10; i++) {
		eta_add_suite(&eta, ETA_PROCESS_PER_SESSION);
		add_tests(&eta, (struct eta_prior){ .source = ETA_HISTORY, .seconds = 0.01F }, 1000, 0, 0);
	}
	conditions.start_cost = 50;
	conditions.test_cost = 0.02;
	assert_near(forecast_of(&eta, conditions).point, 300, 15);
}

RUN(CASE(one_quick_suite_is_no_basis_for_many), CASE(what_must_run_alone_is_not_divided_among_the_jobs),
    CASE(a_listed_test_counts_for_itself_alone), CASE(there_is_none_without_a_basis_and_a_weak_one_says_so),
    CASE(history_is_scaled_by_how_this_run_compares), CASE(a_class_is_believed_over_its_suite),
    CASE(starts_retries_and_slots_count),
    CASE(given_durations_are_a_basis_at_once_and_the_range_narrows_as_they_prove_right),
    CASE(files_that_disagree_widen_the_range), CASE(a_file_that_the_other_machine_skipped_does_not_inflate_the_rest),
    CASE(history_and_given_durations_have_a_scale_each),
    CASE(the_files_of_a_session_need_no_starts_but_its_tests_have_a_cost))
