#include "daemon/core/eta.h"
#include "tests/unit/unit.h"

static const struct eta_conditions ONE_SLOT = { .slots = 1, .repeat = 1, .batch_size = 1 << 30 };

static void add_class(struct eta *eta, int suite, int nodes, double history, int finished, double seconds)
{
	int group = eta_add_group(eta, suite);

	for (int i = 0; i < nodes; i++)
		eta_add_node(eta, group, history);
	for (int i = 0; i < finished; i++)
		eta_close_node(eta, group, history, seconds);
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

	for (int suite = 0; suite < 20; suite++)
		add_class(&eta, suite, 10, -1, suite < 2 ? 10 : 0, 0.01);
	assert_false(eta_forecast(&eta, &ONE_SLOT, &forecast));
	eta_close_node(&eta, 2, -1, 0.01);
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
		eta_close_lone_node(&eta, 0, -1, 1);
	assert_near(forecast_of(&eta, shared).point, 800 * 2 / 8.0 + 200 * 1, 10);
}

TEST(history_is_scaled_by_how_this_run_compares)
{
	SCOPED(eta) struct eta eta = { 0 };

	for (int suite = 0; suite < 4; suite++)
		add_class(&eta, suite, 200, 10, 200, 20);
	add_class(&eta, 4, 100, 30, 0, 0);
	struct forecast forecast = forecast_of(&eta, ONE_SLOT);

	assert_near(forecast.point, 6000, 200);
	assert_true(forecast.confidence == CONFIDENCE_HIGH && forecast.by_history == 100);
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

TEST(a_listed_node_counts_for_itself_alone)
{
	SCOPED(eta) struct eta eta = { 0 };

	struct forecast forecast;

	eta_count_listed(&eta, 50, +1);
	add_class(&eta, 0, 200, -1, 0, 0);
	assert_false(eta_forecast(&eta, &ONE_SLOT, &forecast));
	eta_drop(&eta);
	eta_count_listed(&eta, 1000, +1);
	add_class(&eta, 0, 200, -1, 100, 1);
	assert_near(forecast_of(&eta, ONE_SLOT).point, 1100, 5);
	eta_count_listed(&eta, 1000, -1);
	assert_near(forecast_of(&eta, ONE_SLOT).point, 100, 5);
}

RUN(CASE(one_quick_suite_is_no_basis_for_many), CASE(what_must_run_alone_is_not_divided_among_the_jobs),
    CASE(a_listed_node_counts_for_itself_alone), CASE(there_is_none_without_a_basis_and_a_weak_one_says_so),
    CASE(history_is_scaled_by_how_this_run_compares), CASE(a_class_is_believed_over_its_suite),
    CASE(starts_retries_and_slots_count))
