/*
 * bisect.h - finding the earlier node that makes a victim fail.
 *
 * A trial is one process that runs the candidates [from, to) and then the victim. After making sure that the victim
 * passes alone and fails after all of them, it looks for the shortest failing prefix, and then tries that prefix's
 * last node by itself.
 */
#pragma once

#include "daemon/core/trial.h"

enum bisect_stage {
	BISECT_UNBEGUN,
	BISECT_ALONE,
	BISECT_ALL,
	BISECT_PREFIX,
	BISECT_SINGLE,
	/* Answers. For the first two, [from, to) are the polluters. */
	BISECT_FOUND_ONE,
	BISECT_FOUND_PREFIX,
	BISECT_FAILS_ALONE,
	BISECT_NOT_REPRODUCED,
	BISECT_KEEPS_BREAKING,
	BISECT_TOO_LONG,
	BISECT_NO_NODE,
};

struct bisect {
	enum bisect_stage stage;
	int passing, failing; /* lengths of prefixes known to pass and to fail */
	int from, to;         /* the trial to run now */
	int broken_trials;    /* of that one */
};

struct bisect bisect_begin(int candidates);
struct bisect bisect_step(struct bisect state, enum trial_ending ending);

static inline bool bisect_is_over(struct bisect state)
{
	return state.stage >= BISECT_FOUND_ONE;
}
