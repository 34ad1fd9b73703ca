/*
 * lifted_skips.h - the skips in the source that `audit --skipped` has lifted, as discovery found them.
 *
 * Such a run has only the tests that are named here, and the errors of files that could not be collected. A test may
 * be under several skips. If it also has one that was not lifted, it is in the run, and its outcome is `skipped`.
 */
#pragma once

#include "proto/codec.h"

/* The run's document that holds them. It is stored with the manifest, so a run has none until discovery is over. */
#define LIFTED_SKIPS_DOCUMENT "lifted_skips"

/* One mark or decorator, at the place where it is applied. */
struct lifted_skip {
	char *file; /* Relative to the run's folder, or absolute if it is outside, as in an installed torch. */
	int line;
	char *reason;
	struct strv tests; /* The ids of the tests that it skips on this machine. At least one is in the run. */
};

struct lifted_skips {
	struct lifted_skip *items;
	size_t count;
};

/* The caller frees what these return. NULL decodes as an empty list. */
cJSON *lifted_skips_encode(const struct lifted_skips *skips);
struct lifted_skips lifted_skips_decode(const cJSON *stored);
void lifted_skips_drop(struct lifted_skips *skips);

/* Decodes more of them, and appends those. */
void lifted_skips_add(struct lifted_skips *skips, const cJSON *stored);
