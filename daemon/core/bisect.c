#include "daemon/core/bisect.h"

enum { MOST_BROKEN_TRIALS = 3 };

struct bisect bisect_begin(int candidates)
{
	return (struct bisect){ .stage = BISECT_ALONE, .failing = candidates };
}

static struct bisect next_trial(struct bisect state, enum bisect_stage stage, int from, int to)
{
	return (struct bisect){ stage, state.passing, state.failing, from, to };
}

static struct bisect narrow(struct bisect state)
{
	if (state.failing - state.passing > 1)
		return next_trial(state, BISECT_PREFIX, 0, (state.passing + state.failing) / 2);
	return next_trial(state, state.failing == 1 ? BISECT_FOUND_ONE : BISECT_SINGLE, state.failing - 1,
			  state.failing);
}

static struct bisect learn(struct bisect state, bool victim_failed)
{
	switch (state.stage) {
	case BISECT_ALONE:
		if (victim_failed)
			return next_trial(state, BISECT_FAILS_ALONE, 0, 0);
		return next_trial(state, state.failing ? BISECT_ALL : BISECT_NOT_REPRODUCED, 0, state.failing);
	case BISECT_ALL:
		return victim_failed ? narrow(state) : next_trial(state, BISECT_NOT_REPRODUCED, 0, 0);
	case BISECT_PREFIX:
		*(victim_failed ? &state.failing : &state.passing) = state.to;
		return narrow(state);
	case BISECT_SINGLE:
		return next_trial(state, victim_failed ? BISECT_FOUND_ONE : BISECT_FOUND_PREFIX,
				  victim_failed ? state.from : 0, state.to);
	default:
		return state;
	}
}

struct bisect bisect_step(struct bisect state, enum trial_ending ending)
{
	switch (bisect_is_over(state) ? TRIAL_DISTURBED : ending) {
	case TRIAL_PASSED:
	case TRIAL_FAILED:
		return learn(state, ending == TRIAL_FAILED);
	case TRIAL_BROKE:
		return ++state.broken_trials < MOST_BROKEN_TRIALS ? state
								  : next_trial(state, BISECT_KEEPS_BREAKING, 0, 0);
	case TRIAL_TOO_LONG:
		return next_trial(state, BISECT_TOO_LONG, 0, 0);
	case TRIAL_NO_NODE:
		return next_trial(state, BISECT_NO_NODE, 0, 0);
	case TRIAL_DISTURBED:
		break;
	}
	return state;
}
