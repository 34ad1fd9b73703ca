/* shard.h - the part of the tests that --shard gives a run, and what it takes to join the parts again. */
#pragma once

#include "proto/codec.h"

/* This is the cause of a test that is missed because an import was not given its shard. */
#define MISSING_SHARD "missing_shard"

enum { MAX_SHARDS = 1000 };

struct shard {
	int index, count; /* The index counts from 1. Both are 0 for a run that has all its tests. */

	/* The rest is known once the tests are divided, and is the same in all shards that belong together. */
	long total;             /* How many tests they have together, with the excluded ones. */
	char *tests_sha256;     /* Of those tests, sorted, and of which are excluded. */
	char *division_sha256;  /* Of the same, and of each test's shard. */
	char *durations_sha256; /* NULL without --durations. */
	char *sources_sha256;   /* Of a project that is not in git, whose fingerprint does not identify its code. */
	char *manifest_sha256;  /* That of a run without --shard. It depends on the order of collection. */
};

extern const struct field SHARD_FIELDS[];

/* Fills `index` and `count` from K/N. A NULL text leaves them 0. */
int shard_parse(const char *text, struct shard *shard, struct err *e);

/* Its `count` is 0 if `encoded` is NULL, or is not a valid shard. */
struct shard shard_decode(const cJSON *encoded);
void shard_drop(struct shard *shard);

/* One test of any of the shards. */
struct divided_test {
	const char *nodeid, *suite;
	int shard;
	const char *cause, *excluded; /* For an excluded test, its cause and the reason. */
};

cJSON *divided_test_encode(const struct divided_test *test);

/* Its texts point into `encoded`. */
struct divided_test divided_test_decode(const cJSON *encoded);
