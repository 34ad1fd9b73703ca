#include "daemon/core/bisect.h"
#include "tests/unit/unit.h"

/* The victim fails after a trial that holds both of these candidates. */
static struct bisect search(int candidates, int first, int last, int *trials)
{
	struct bisect state = bisect_begin(candidates);

	for (*trials = 0; !bisect_is_over(state); ++*trials)
		state = bisect_step(state, state.from <= first && last < state.to ? TRIAL_FAILED : TRIAL_PASSED);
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

TEST(a_trial_that_shows_nothing_is_repeated_but_not_for_ever)
{
	struct bisect search = bisect_step(bisect_begin(8), TRIAL_PASSED);

	for (int broken = 0; broken < 3; broken++) {
		search = bisect_step(search, TRIAL_DISTURBED);
		assert_true(search.stage == BISECT_ALL && search.to == 8);
		search = bisect_step(search, TRIAL_BROKE);
	}
	assert_int_equal(search.stage, BISECT_KEEPS_BREAKING);
	assert_int_equal(bisect_step(bisect_begin(8), TRIAL_TOO_LONG).stage, BISECT_TOO_LONG);
}

TEST(a_verdict_answers_a_trial_only_if_one_process_ran_it_all)
{
	static const struct {
		struct trial_facts facts;
		enum trial_ending ending;
	} cases[] = {
		{ { { OUTCOME_PASSED }, 1, CAUSE_PAUSE }, TRIAL_PASSED },
		{ { { OUTCOME_FAILED, CAUSE_SIGABRT }, 1 }, TRIAL_FAILED },
		{ { { OUTCOME_PASSED }, 2 }, TRIAL_BROKE },
		{ { { OUTCOME_PENDING }, 1, CAUSE_DAEMON_LOST }, TRIAL_DISTURBED },
		{ { { OUTCOME_PENDING }, 1, CAUSE_HOST_LOST }, TRIAL_BROKE },
		{ { { OUTCOME_PENDING }, 1, CAUSE_WINDOW }, TRIAL_DISTURBED },
		{ { { OUTCOME_PENDING }, 1, CAUSE_WINDOW, .had_whole_window = true }, TRIAL_TOO_LONG },
		{ { { OUTCOME_TIMEDOUT, CAUSE_WINDOW }, 1 }, TRIAL_TOO_LONG },
		{ { { OUTCOME_MISSED, CAUSE_VANISHED } }, TRIAL_NO_NODE },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_int_equal(trial_judge(&cases[i].facts), cases[i].ending);
}

RUN(CASE(a_trial_that_shows_nothing_is_repeated_but_not_for_ever),
    CASE(a_verdict_answers_a_trial_only_if_one_process_ran_it_all),
    CASE(each_single_polluter_is_found_in_about_log_n_trials),
    CASE(several_give_the_shortest_prefix_and_none_gives_no_answer))
