#include "daemon/core/bisect.h"
#include "tests/unit/unit.h"

/* The victim fails after a trial that holds both of these candidates. */
static struct bisect search(int candidates, int first, int last, int *trials)
{
	struct bisect state = bisect_begin(candidates);

	for (*trials = 0; !bisect_is_over(state); ++*trials)
		state = bisect_step(state, state.from <= first && last < state.to);
	return state;
}

TEST(each_single_polluter_is_found_in_about_log_n_trials)
{
	for (int candidates = 1, trials; candidates < 130; candidates++) {
		for (int polluter = 0; polluter < candidates; polluter++) {
			struct bisect found = search(candidates, polluter, polluter, &trials);

			assert_true(found.stage == BISECT_FOUND_ONE && found.from == polluter &&
				    found.to == polluter + 1);
			assert_true(trials <= ceil(log2(candidates)) + 3);
		}
	}
}

TEST(several_give_the_shortest_prefix_and_none_gives_no_answer)
{
	int trials;
	struct bisect found = search(100, 10, 60, &trials);

	assert_true(found.stage == BISECT_FOUND_PREFIX && found.from == 0 && found.to == 61);
	assert_int_equal(search(100, 0, 100, &trials).stage, BISECT_NOT_REPRODUCED);
	assert_int_equal(search(100, 0, -1, &trials).stage, BISECT_FAILS_ALONE);
}

RUN(CASE(each_single_polluter_is_found_in_about_log_n_trials),
    CASE(several_give_the_shortest_prefix_and_none_gives_no_answer))
