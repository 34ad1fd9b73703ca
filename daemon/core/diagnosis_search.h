/*
 * diagnosis_search.h - from the trials so far of a cluster of failing tests, to its next trial or to a finding.
 *
 * It keeps no state: each call replays the search from its start, until it needs a trial that the history lacks. Most
 * trials run only the cluster's first test, its lead. A control is a trial of the lead alone and unchanged.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MOST_CHANGES = 128 };

/* This many controls run before anything else is tried. */
enum { CONTROLS = 3 };

/* Bit N is the Nth likeliest change. */
__extension__ typedef unsigned __int128 change_set;

static inline change_set change_bit(int change)
{
	return (change_set)1 << change;
}

/* The backends and subsystems of PyTorch's compiler bisector, in its order. A trial of a subsystem turns that off. */
enum stage {
	STAGE_NONE,
	STAGE_EAGER,
	STAGE_AOT_EAGER,
	STAGE_PARTITION,
	STAGE_DECOMPOSITION,
	STAGE_INDUCTOR,
	STAGE_PRE_GRAD,
	STAGE_JOINT_GRAPH,
	STAGE_POST_GRAD,
	STAGE_CUDAGRAPHS,
	STAGE_LOWERINGS,
	STAGE_COUNT,
};

/* A trial that the search asks for, in terms of positions in the cluster's lists. */
struct search_step {
	change_set changes;
	enum stage stage;
	int from, to;     /* These of the lead's predecessors run before it. */
	int first, count; /* These of the cluster's tests run. The lead is 0. */
};

enum trial_result {
	TRIAL_RESULT_PASSED = 'P',
	TRIAL_RESULT_FAILED = 'F',
	TRIAL_RESULT_OTHER_FAILURE = 'O',
	TRIAL_RESULT_SKIPPED = 'S',
	TRIAL_RESULT_NO_RESULT = 'N'
};

struct past_trial {
	struct search_step step;
	const char *results; /* It has an enum trial_result for each of those tests. */
};

struct diagnosis_search {
	int tests, predecessors, changes;
	int keys[MOST_CHANGES];   /* Changes with the same key, such as two values of a variable, exclude each other. */
	change_set earlier;       /* These cured the same signature in an earlier diagnosis. */
	change_set likely, apart; /* The first suit the signature. The second often break or slow a test. */
	bool under_compiler;      /* Its ids, tracebacks or environment point to torch.compile. */
	bool may_split;           /* Tests that differ from the lead may still get a cluster of their own. */
	bool only_order;          /* A bisection looks for a polluter, and for no cure or stage. */
	bool is_hazard;           /* The lead has broken a GPU or a host, so one failed control has to be enough. */
	/* Trials that release 1.1 stored can be replayed only with that release's steps. */
	bool is_of_release_1_1;
	const struct past_trial *trials;
	size_t trial_count;
};

enum finding { FINDING_UNEXPLAINED, FINDING_CHANGE, FINDING_ORDER, FINDING_FLAKY, FINDING_NOT_REPRODUCED };

/* While `needs_trial` is set, the other fields have what is known so far. */
struct conclusion {
	bool needs_trial;
	struct search_step next;
	enum finding finding;
	change_set changes;           /* These are the cure. */
	change_set in_vain, spoiling; /* With the first it failed as before. The second made it skip or break. */
	enum stage stage;
	int from, to;       /* These predecessors are the polluters. */
	int runs, failures; /* These count the controls. */
	bool lacks_result;  /* An unchanged trial of the lead gave no verdict, so the search is incomplete. */
	int checked;        /* This many of the tests have run. The others are assumed to be like them. */
};

/* Sets `differs[i]` for each test of the cluster that does not behave as the lead does. */
struct conclusion diagnosis_search_conclude(const struct diagnosis_search *search, bool *differs);
bool search_steps_are_equal(const struct search_step *a, const struct search_step *b);
