/*
 * culprit_search.h - from the builds so far and the results of the tests on each, to the next step of a search for the
 * revisions that broke those tests, or to its answer.
 *
 * It keeps no state, and knows revisions and tests only by their positions in the caller's arrays. No revision is built
 * twice, so it asks for all the runs that it needs on the latest build before it names another revision. The caller may
 * do only a part of a step, and is then asked for the rest. docs/reference/culprits.md has the rules.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The runs of one test on one build. Each run that was asked for must be counted here, or it is asked for again. */
struct culprit_counts {
	int passed;
	int failed;       /* It failed in the way that the search is about. */
	int failed_other; /* It failed in another way, or its file could not be collected. */
	int skipped;      /* It was skipped, or its failure was expected. */
	int absent;       /* The revision has no such test. */
	int lost;         /* The run gave no verdict, and is not tried again. */
};

/* The first-parent line comes first, oldest first. The commits inside merges follow in any order, each only once. */
struct culprit_revision {
	bool is_merge;
	bool is_listed; /* The caller has answered CULPRIT_LIST_MERGE, if only with an empty list. */
	/*
	 * The first-parent line of the merged branch, oldest first. It begins with the commit that the branch started
	 * from, and ends with the merge's second parent. Any of them may be on another line too.
	 */
	const int *inside;
	int inside_count;
};

struct culprit_test {
	int good, bad;         /* Its ends on the first-parent line; good < bad. */
	bool has_predecessors; /* It is known which tests ran before it in the process where it failed. */
	bool is_costly;        /* Its failure is a timeout or endangers a GPU, so it gets fewer repeats. */
};

struct culprit_build {
	int revision;
	bool has_failed;
	const char *fingerprint; /* Any text that is equal for builds with the same fingerprint, or NULL if unknown. */
	/* Each has an element for every test, or is NULL if nothing has run in that way. */
	const struct culprit_counts *alone, *after_predecessors;
};

struct culprit_search {
	const struct culprit_revision *revisions;
	int revision_count;
	const struct culprit_test *tests;
	int test_count;
	const struct culprit_build *builds; /* Those that have ended, in order. Tests can run only on the last. */
	int build_count;
};

enum culprit_action {
	CULPRIT_DONE,
	CULPRIT_BUILD,      /* Build `revision`. */
	CULPRIT_RUN,        /* Run each of `tests`, `repeats` times, on the latest build, which is of `revision`. */
	CULPRIT_LIST_MERGE, /* Fill in what is inside the merge `revision`. */
};

struct culprit_step {
	enum culprit_action action;
	int revision;
	int *tests; /* In ascending order. */
	int test_count, repeats;
	bool after_predecessors; /* Each run of each test needs a new process, which first runs its predecessors. */
};

enum culprit_finding {
	CULPRIT_SEARCHING,
	CULPRIT_FOUND,
	CULPRIT_FLAKY,
	CULPRIT_FAILS_ON_GOOD,
	CULPRIT_NOT_REPRODUCED,
	CULPRIT_UNDECIDED,
};

struct culprit_verdict {
	enum culprit_finding finding;
	/*
	 * A static phrase for the user about the test, such as "it does not fail every time". An undecided test always
	 * has one. Any other has one only if its finding does not say it all.
	 */
	const char *note;
	bool after_predecessors; /* It fails only after its predecessors, and all its counts are of such runs. */
	int runs, failures;      /* These count its passes and its failures of this kind on all builds. */
	/* The rest is only for CULPRIT_FOUND. */
	int culprit;                                 /* A position in the conclusion's culprits. */
	struct culprit_counts at_culprit, at_parent; /* The control. */
};

struct culprit {
	/* Oldest first. The tests failed at the last. Any others did not build, or gave those tests no verdict. */
	int *revisions;
	int revision_count;
	int parent; /* The revision before the first, where the tests did not fail. */
	int merge;  /* The merge on the first-parent line that brought it in, or -1 if it is on that line itself. */
	int *tests;
	int test_count;
};

/* Until the step is CULPRIT_DONE, the other fields have what is known so far. */
struct culprit_conclusion {
	struct culprit_step next;
	int builds_left;                  /* An estimate, which grows when tests turn out to have different culprits. */
	struct culprit_verdict *verdicts; /* One for each test. */
	struct culprit *culprits;         /* Oldest first. */
	int culprit_count;
	bool build_is_unused; /* Both ends have the same fingerprint and the same results. There are no culprits. */
	bool no_end_builds;   /* Every test is undecided, since the command failed at both ends. */
};

struct culprit_conclusion culprit_search_conclude(const struct culprit_search *search);
void culprit_conclusion_drop(struct culprit_conclusion *conclusion);
