/* culprit_index.h - the builds of a search for culprits, arranged by revision and by line. */
#pragma once

#include "daemon/core/culprit_search.h"

/* A revision of a line whose build was tried. */
struct tried {
	int position;
	const struct culprit_build *build;
};

struct tried_list {
	struct tried *items; /* They are in the order of their positions. */
	int count;
};

/* This is worked out once for all tests, so that the cost of a test does not depend on the number of revisions. */
struct culprit_index {
	const struct culprit_search *search;
	const struct culprit_build **build_of; /* For each revision its build, or NULL. */
	const struct culprit_build *latest;    /* The build that tests can run on, or NULL. */
	bool has_built;                        /* Some build has succeeded. */
	int newest;                            /* The last bad end of any test. */
	int *merges_up_to;                     /* For each revision to `newest`, the merges up to and including it. */
	struct tried_list first_parents;
	struct tried_list *insides; /* For each build of a merge that is listed, those of the revisions inside it. */
};

struct culprit_index culprit_index_of(const struct culprit_search *search);
void culprit_index_drop(struct culprit_index *index);
