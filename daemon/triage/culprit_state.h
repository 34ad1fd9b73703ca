/*
 * culprit_state.h - all that a search for culprits knows, which is stored as the run's document "culprit_search".
 *
 * Its answer is not here: that is the `answer` of the run's record, as docs/reference/culprits.md describes it.
 */
#pragma once

#include "daemon/store/store.h"
#include "proto/codec.h"

/* A test whose culprit is sought. */
struct sought_test {
	char *nodeid;
	char *good; /* The commit at which it last passed, if that is later than the search's good end; or NULL. */

	/* These are of the failure that is to be explained. They are NULL and 0 if the test has not failed. */
	char *own_signature; /* It is made without the user's rules, as the signatures of trials are. */
	bool is_timeout;
};

struct culprit_state {
	/* The submission fills these. A search has either a repository and its ends, or labels. */
	char *repository; /* The top folder of the user's checkout. */
	char *good, *bad; /* Anything that git can resolve. `good` is the oldest of the tests' good ends. */
	struct strv labels;
	LIST_OF(struct sought_test) tests;
};

/* The state has no tests if the run is no search for culprits. */
struct culprit_state culprit_state_load(struct store *store, struct scope run);
void culprit_state_save(struct store *store, struct scope run, const struct culprit_state *state);
void culprit_state_drop(struct culprit_state *state);
