/*
 * culprit_state.h - all that a search for culprits knows, which is stored as the run's document "culprit_search".
 *
 * Its answer is not here: that is the `answer` of the run's record, as docs/reference/culprits.md describes it.
 */
#pragma once

#include "daemon/core/culprit_search.h"
#include "daemon/model/build.h"
#include "daemon/model/revision.h"
#include "daemon/store/store.h"

/* A test whose culprit is sought. */
struct sought_test {
	char *nodeid;
	char *good; /* The commit at which it last passed, if that is later than the search's good end; or NULL. */

	/* These are of the failure that is to be explained. They are NULL and 0 if the test has not failed. */
	char *own_signature; /* It is made without the user's rules, as the signatures of trials are. */
	bool is_timeout;

	/* The search fills the rest before its first build. */
	int good_position; /* among the revisions */
	char *assertion;   /* See failed_assertion. */
	bool is_hazard;    /* It broke its GPU or its host. */
	bool has_vanished; /* Its failure is that it is no longer collected. */
	bool is_file;      /* It is a file that could not be collected. */
	long attempt;      /* Its newest failure after other tests in its process, or 0. */
	int attempt_run;
	long batch; /* The process that gave it its result, or 0. */
};

/* A merge whose branch has been listed. */
struct listed_merge {
	char *id;
	struct strv inside; /* See struct culprit_revision. */
};

/* A build that has ended by itself. One that was interrupted is not among these, and is made again. */
struct past_build {
	int revision;
	double seconds;
	char *problem;     /* Why the revision cannot be tested, or NULL. */
	char *fingerprint; /* A digest, which is NULL until the build has been probed. */

	/* Each has an element for every test, or is NULL if nothing has run in that way. */
	struct culprit_counts *alone, *after_predecessors;
};

struct culprit_state {
	/* The submission fills these. A search has either a repository and its ends, or labels. */
	char *repository; /* The top folder of the user's checkout. */
	char *good, *bad; /* Anything that git can resolve. `good` is the oldest of the tests' good ends. */
	struct strv labels;
	LIST_OF(struct sought_test) tests;

	/* The line from the good end to the bad one comes first. It is empty until the search has begun. */
	struct revisions revisions;
	int bad_position;
	cJSON *linked_words; /* See relocate_linked_words. */
	LIST_OF(struct listed_merge) merges;
	LIST_OF(struct past_build) builds;

	/* These are of the latest build. Its environment is in a file, since that may hold secrets. */
	struct build latest;
	struct strv latest_variables; /* The --env of its trials, as that is shown. */
};

/* The state has no tests if the run is no search for culprits. */
struct culprit_state culprit_state_load(struct store *store, struct scope run);
void culprit_state_save(struct store *store, struct scope run, const struct culprit_state *state);
void culprit_state_drop(struct culprit_state *state);

/* The build on which tests can run, or NULL before the first. */
static inline struct past_build *culprit_latest_build(const struct culprit_state *state)
{
	return state->builds.count ? &state->builds.items[state->builds.count - 1] : NULL;
}

/* Replays the search, which must have its revisions. */
struct culprit_conclusion culprit_state_conclude(const struct culprit_state *state);
