/* kind.h - what differs between the kinds of experiment. experiment.c does all the rest. */
#pragma once

#include "daemon/engine/run.h"
#include "daemon/model/trial_spec.h"

struct experiment_kind {
	const char *name;            /* in messages */
	bool has_budget;             /* It concludes from what it has when --budget is used up. */
	bool answers_when_cancelled; /* It then concludes from what it has too. */
	bool runs_one_trial_at_a_time;
	bool keeps_first_verdict; /* A test's verdict in the run is its first attempt, and not its last. */

	/*
	 * Fills the next trial and returns true. It returns false if it has to wait for a live trial, has begun work of
	 * its own (run_set_own_work), or knows its answer.
	 */
	bool (*next)(struct run *run, struct trial_spec *trial);

	/* Records the results of a trial that is over. */
	void (*learn)(struct run *run, const struct run *trial);

	/* Gives the run its answer, which ends it. */
	void (*conclude)(struct run *run);

	/* Starts and stops the own work of all runs of this kind, in each cycle. NULL if they have none. */
	void (*advance_own_work)(void);
};

/* diagnosis.c. A bisection is a diagnosis of one test that looks only for a polluter. */
extern const struct experiment_kind DIAGNOSIS, BISECTION;

/* culprit.c */
extern const struct experiment_kind CULPRIT_SEARCH;

/* bundle.c */
extern const struct experiment_kind BUNDLE_TRIALS;
