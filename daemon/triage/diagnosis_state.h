/*
 * diagnosis_state.h - all that a diagnosis knows, which is stored as the run's document "casebook".
 *
 * A bisection has the same state, with one cluster of one test and no changes to try.
 */
#pragma once

#include "daemon/core/diagnosis_search.h"
#include "daemon/store/store.h"
#include "daemon/triage/switches.h"

/* The version of the search. Release 1.1 stored none. */
enum { PRESENT_METHOD = 2 };

/* Tests that failed with one signature. The first of them is the lead. */
struct failure_cluster {
	char *signature, *excerpt; /* The excerpt is of the lead's failure. A cluster that was split off has none. */
	struct strv nodeids;
	struct strv own_signatures;   /* The signatures of its tests without the user's rules. */
	struct trial_changes changes; /* The likeliest comes first. */
	bool is_timeout;
	bool under_compiler, only_order, is_hazard; /* See struct diagnosis_search. */
	int splits;                                 /* How often its tests have been split off from another cluster. */

	/* These are set before its first trial. */
	int method;
	struct failed_attempt {
		long id;
		int run;
	} * failure;      /* The lead's newest failure after other tests in its process, or NULL. */
	int predecessors; /* How many tests ran before that. */

	LIST_OF(struct past_trial) trials;
	int broken;            /* How many trials in a row have ended early, and are not among `trials`. */
	char *obstacle;        /* Why the last trial without a verdict had none. */
	struct strv unread;    /* Nothing in the lead's process reads these variables. */
	bool closed;           /* It needs no more trials. */
	struct strv polluters; /* These are set when it is closed. */
};

struct diagnosis_state {
	struct failure_cluster *clusters; /* The largest comes first, and those that were split off come last. */
	size_t count;
};

/* The state has no clusters if the run is no diagnosis, or is a bisection that has not begun. */
struct diagnosis_state diagnosis_state_load(struct store *store, struct scope run);
void diagnosis_state_save(struct store *store, struct scope run, const struct diagnosis_state *state);
void diagnosis_state_drop(struct diagnosis_state *state);

/* The values of TORCH_BISECT_BACKEND and TORCH_BISECT_SUBSYSTEM. */
extern const char *const STAGE_NAMES[STAGE_COUNT][2];

cJSON *search_step_encode(const struct search_step *step);
struct search_step search_step_decode(const cJSON *object);

static inline const char *cluster_lead(const struct failure_cluster *cluster)
{
	return cluster->nodeids.items[0];
}

/* Replays the cluster's search. If it is over, `different` gets the tests that do not behave as the lead does. */
struct conclusion cluster_conclude(const struct failure_cluster *cluster, struct strv *different);

/* Adds a cluster of the `different` tests of that one. The clusters may move in memory. */
void diagnosis_state_split(struct diagnosis_state *state, size_t number, const struct strv *different);
