/*
 * culprit_boundary.h - between which two built revisions of a line one test began to fail, and how certain that is.
 *
 * While the runs on each revision agree, this is plain bisection. Once the test has both passed and failed on one
 * revision, it is noisy: every place for the boundary is then weighed against the others, and against the possibility
 * that the test fails at one rate everywhere.
 */
#pragma once

#include "daemon/core/culprit_search.h"

enum sample_kind {
	SAMPLE_NONE, /* The revision did not build, or the test has too few runs on it. */
	SAMPLE_PASSES,
	SAMPLE_FAILS,
	SAMPLE_MIXED,
	SAMPLE_OTHER_FAILURE,
	SAMPLE_SKIPPED,
	SAMPLE_ABSENT,
};

/* Fewer passes and failures than this say nothing about a revision. */
enum { FEWEST_VERDICTS = 2 };

/* What one test did on one revision whose build was tried. */
struct sample {
	int position;
	enum sample_kind kind;
	struct culprit_counts counts;
};

struct failure_rate {
	int failures, runs;
};

struct boundary {
	/* The last position known to be good, or -1, and the first after it known to be bad, or the line's length. */
	int low, high;
	enum sample_kind low_kind;
	struct failure_rate before, after;
	bool is_noisy;
	/* The rest is set only for a noisy test. */
	bool may_be_one_rate, is_likely_one_rate; /* With the first, `low` is -1, and `high` is the first sample. */
	bool is_certain;                          /* All else is much less likely than this boundary. */
	bool is_latest_placed;                    /* It is clear on which side the latest build is. */
};

struct sampled_line {
	int length;
	const struct sample *samples; /* They are in the order of their positions. */
	int count;
	int latest;                   /* The position of the latest build, or -1. */
	const struct boundary *outer; /* For the line inside a merge, the boundary that led to that merge. */
};

enum sample_kind sample_kind_of(const struct culprit_counts *counts);
struct boundary boundary_find(const struct sampled_line *line);

/* Returns the position to build next in order to narrow the boundary, or -1 if no other is worth a build. */
int boundary_next_probe(const struct sampled_line *line, const struct boundary *at);
