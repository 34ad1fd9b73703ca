/*
 * diff.h - two sets of results, test by test: what each test was, and what it is.
 *
 * This is the only place that matches the ids of two campaigns. `compare`, --parity, --baseline and a series all read
 * its pairs, and differ only in how they group them.
 */
#pragma once

#include "common/index.h"
#include "daemon/triage/signature.h"
#include "proto/judgement.h"

struct diff_test {
	char *nodeid;
	enum outcome outcome;
	char *message;   /* The beginning of it; NULL for a pass. */
	char *signature; /* NULL unless the test is unresolved. */
	double duration;
	long attempt;
	int run;
	bool is_of_missing_shard;

	/* A failure outside the tests is matched like a test, under an id that is made up for it. */
	bool is_outside;
};

/* A zeroed side is an empty one. */
struct diff_side {
	struct scope scope;
	struct diff_test *tests;
	size_t count;
	bool has_failures;
	struct string_index positions; /* By id, counted from 1. */

	/* Whether a test that this side lacks is really gone. A rerun has only some tests, and a new run none yet. */
	bool has_all;
	bool is_shard; /* A test that it lacks may be in another shard. */
};

/* Without a `signer`, signatures are made by the built-in rules alone. */
void diff_side_read(struct diff_side *side, struct store *store, struct scope scope, struct signer *signer);

/* The side takes over the test's strings. Earlier pointers to its tests become invalid. */
void diff_side_add(struct diff_side *side, struct diff_test test);

/* Adds a result, or replaces that of the same test. Without a `signer`, a failure gets no signature. */
void diff_side_set(struct diff_side *side, const struct result_row *row, struct signer *signer);

/* Adds the `session_failures` of a run. */
void diff_side_add_outside(struct diff_side *side, const cJSON *failures, struct signer *signer);
void diff_side_drop(struct diff_side *side);

/* Finds the test of that id, with or without the folder test/ in front. Returns NULL if there is none. */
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

/* Two sets of results from the store, together with their diff. It must not be moved once it is read. */
struct stored_diff {
	struct diff_side a, b;
	struct diff diff;
};

const struct diff *stored_diff_read(struct stored_diff *stored, struct store *store, struct scope a, struct scope b,
				    struct signer *signer);
void stored_diff_drop(struct stored_diff *stored);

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

/* The id is B's if B has the test. */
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

/* A test is new if only B fails it, changed if both do differently, and lost if it passed and B skips or lacks it. */
enum change_kind diff_change_of(const struct diff *diff, const struct diff_pair *pair);

/*
 * Adds two lists to `object`. `tests` has the outcome and message on both sides of each test that differs, and
 * `new_session_failures` the messages of the failures outside the tests that only B has.
 */
void diff_describe(const struct diff *diff, cJSON *object);

/*
 * Adds how many tests were `compared` and how many were `not_run` on a side, the lists of diff_describe, and the
 * `exit_code` of `compare`. `incomplete` gets a sentence for each reason why the diff cannot show that all is well.
 * Both sides must be from the store.
 */
void diff_conclude(const struct diff *diff, struct store *store, cJSON *object);
