/* culprit_results.h - how the tests of a search for culprits failed at first, and what each trial shows of them. */
#pragma once

#include "daemon/engine/run.h"
#include "daemon/triage/culprit_state.h"

/* Completes each test from the campaign's results. It is slow for thousands of tests, so it is not for the loop. */
void culprit_look_up_failures(struct store *reader, long campaign, struct culprit_state *state);

/* Adds the results of a trial that is over to the counts of the latest build. */
void culprit_count_trial(const struct run *trial, struct culprit_state *state);
