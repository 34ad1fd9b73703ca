/* culprit_progress.h - how far a search for culprits has come for one of its tests, and what that test needs next. */
#pragma once

#include "daemon/core/culprit_index.h"

/* The builds that tests ask for are made in this order. */
enum build_purpose { FOR_BAD_END, FOR_GOOD_END, FOR_BISECTION, FOR_INSIDE, FOR_FINGERPRINT };

struct test_progress {
	struct culprit_verdict verdict;
	int runs; /* It needs this many more runs on the latest build before anything else. */
	bool runs_after_predecessors;
	int merge_to_list, revision_to_build; /* Each is -1 if it needs none. */
	enum build_purpose purpose;
	int width, builds_left; /* The first is the number of revisions that may still be its culprit. */
	/* A culprit is at the positions after `low` up to `high` of `line`, which is NULL for the first-parent line. */
	const int *line;
	int low, high, merge;
};

struct test_progress culprit_test_progress(const struct culprit_index *index, int test);
