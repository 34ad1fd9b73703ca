/*
 * diff.h - two sets of results, test by test: what each test was, and what it is.
 *
 * This is the only place that matches the ids of two campaigns. `compare`, --parity, --baseline and a series all read
 * its pairs, and differ only in how they group them.
 */
#pragma once

#include "common/index.h"
#include "daemon/triage/signature.h"

struct diff_test {
	char *nodeid;
	enum outcome outcome;
	char *message;   /* The beginning of it; NULL for a pass. */
	char *signature; /* NULL unless the test is unresolved. */
	double duration;
	long attempt;
	int run;

	/* A failure outside the tests is matched like a test, under an id that is made up for it. */
	bool is_outside;
};

/* A zeroed side is an empty one. */
struct diff_side {
	struct scope scope;
	struct diff_test *tests;
	size_t count, unresolved;
	struct string_index positions; /* By id, counted from 1. */

	/* Whether a test that it lacks is really gone. A rerun has only its selection, and a new run nothing yet. */
	bool has_all;
};

void diff_side_read(struct diff_side *side, struct store *store, struct scope scope, struct signer *signer);

/* The side takes over the test's strings. Earlier pointers to its tests become invalid. */
void diff_side_add(struct diff_side *side, struct diff_test test);
void diff_side_drop(struct diff_side *side);

/* The test of that id, in either spelling; or NULL. */
const struct diff_test *diff_side_find(const struct diff_side *side, const char *nodeid);

struct diff_pair {
	const struct diff_test *a, *b; /* One is NULL if that side lacks the test. */

	/* If B has no verdict on the test because its class, file or folder could not be collected: that failure. */
	const struct diff_test *error;
};

/* It points into both sides, which must outlive it. The pairs are in B's order, followed by what only A has. */
struct diff {
	const struct diff_side *a, *b;
	struct diff_pair *pairs;
	size_t count;
	long compared; /* The tests that have a verdict on both sides. */
};

struct diff diff_of(const struct diff_side *a, const struct diff_side *b);
void diff_drop(struct diff *diff);

/* These three take NULL for a test that is absent. */
static inline bool diff_has_verdict(const struct diff_test *test)
{
	return test && outcome_is_verdict(test->outcome);
}

static inline bool diff_fails(const struct diff_test *test)
{
	return test && outcome_is_unresolved(test->outcome);
}

static inline bool diff_has_outcome(const struct diff_test *test, enum outcome outcome)
{
	return test && test->outcome == outcome;
}

/* As B spells it, if B has the test. */
static inline const char *diff_nodeid(const struct diff_pair *pair)
{
	return (pair->b ? pair->b : pair->a)->nodeid;
}

static inline bool diff_is_outside(const struct diff_pair *pair)
{
	return (pair->a && pair->a->is_outside) || (pair->b && pair->b->is_outside);
}

/* Whether B has a failure that A does not have, or an error keeps a test that passed in A from running. */
bool diff_is_worse(const struct diff *diff, const struct diff_pair *pair);

/* Whether it fails on both sides, in different ways. */
bool diff_fails_otherwise(const struct diff_pair *pair);

/* Whether it passed in A, and B has skipped it or no longer has it. */
bool diff_is_lost(const struct diff *diff, const struct diff_pair *pair);

/*
 * Adds two lists to `object`. `tests` has the outcome and message on both sides of each test that differs, and
 * `new_session_failures` the messages of the failures outside the tests that only B has.
 */
void diff_describe(const struct diff *diff, cJSON *object);

/*
 * Adds `incomplete`, with a sentence for each reason why the diff cannot show that all is well, and the `exit_code`
 * of `compare`. Both sides must have been read from the store.
 */
void diff_conclude(const struct diff *diff, struct store *store, cJSON *object);
