/* culprit_answer.h - the answer of a search for culprits, with the members that docs/reference/culprits.md lists. */
#pragma once

#include "daemon/engine/run.h"
#include "daemon/triage/culprit_state.h"

/* `found` is NULL if the search has not begun. Tests that it is still searching for are undecided. */
void culprit_give_answer(struct run *run, const struct culprit_state *state, const struct culprit_conclusion *found);
