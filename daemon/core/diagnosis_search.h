/*
 * diagnosis_search.h - finding out why a cluster of nodes fails: from the trials so far to the next one, or to a
 * finding.
 *
 * It keeps no state. Each call goes through the method from its start, and takes from the history whatever that has.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MOST_CHANGES = 128 };

/* How often the lead runs alone and unchanged before anything else is tried. */
enum { CONTROLS = 3 };

/* Bit N is the Nth likeliest change. */
__extension__ typedef unsigned __int128 change_set;

static inline change_set change_bit(int change)
{
	return (change_set)1 << change;
}

/* In the order in which PyTorch's compiler bisector has them. A trial of a subsystem has that turned off. */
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

struct trial_spec {
	change_set changes;
	enum stage stage;
	int from, to;     /* the lead's predecessors that run before it */
	int first, count; /* of the cluster's nodes; the lead is 0 */
};

enum trial_result {
	TRIAL_RESULT_PASSED = 'P',
	TRIAL_RESULT_FAILED = 'F',
	TRIAL_RESULT_OTHER_FAILURE = 'O',
	TRIAL_RESULT_SKIPPED = 'S',
	TRIAL_RESULT_NO_RESULT = 'N'
};

struct past_trial {
	struct trial_spec trial_spec;
	const char *results; /* one for each of its nodes */
};

struct diagnosis_search {
	int nodes, predecessors, changes;
	int keys[MOST_CHANGES];   /* changes with one key exclude each other */
	change_set earlier;       /* what an earlier campaign found */
	change_set likely, apart; /* those that suit the signature; those that often break or slow a test */
	bool under_compiler;      /* as far as its texts say */
	bool may_split;
	bool only_order; /* `bisect` asks for a polluter, and for no cure or stage */
	bool is_hazard;  /* the lead has broken a GPU or a host, so one failure alone has to be enough */
	/* A stored case is read by going through its trials again, so one of release 1.1 needs that release's steps. */
	bool is_of_release_1_1;
	const struct past_trial *trials;
	size_t trial_count;
};

enum finding { FINDING_UNEXPLAINED, FINDING_CHANGE, FINDING_ORDER, FINDING_FLAKY, FINDING_NOT_REPRODUCED };

/* While it needs a trial, the rest is what is known so far. */
struct conclusion {
	bool needs_trial;
	struct trial_spec next;
	enum finding finding;
	change_set changes;           /* the cure */
	change_set in_vain, spoiling; /* with which it failed as before; and was skipped, or failed otherwise */
	enum stage stage;
	int from, to;       /* the polluters */
	int runs, failures; /* of the lead, alone and unchanged */
	bool lacks_result;  /* an unchanged trial of the lead gave no verdict, so that not all was tried */
	int checked;        /* the first nodes, which have been run; the others are taken to be like them */
};

/* Sets `differs[node]` for each node that has shown that it needs an inquiry of its own. */
struct conclusion diagnosis_search_conclude(const struct diagnosis_search *diagnosis_search, bool *differs);
bool trial_specs_are_equal(const struct trial_spec *a, const struct trial_spec *b);
