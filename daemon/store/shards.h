/* shards.h - what a run with --shard keeps of the whole division, so that its export can be joined with the others. */
#pragma once

#include "daemon/model/shard.h"
#include "daemon/store/store.h"

/* The list may be long, so it is stored in slices. `first` is the position of this slice's first test in it. */
void store_put_divided_tests(struct store *store, struct scope run, size_t first, const struct divided_test *tests,
			     size_t count);

/* This comes after the last slice. */
void store_put_shard(struct store *store, struct scope run, const struct shard *shard);

/* Its `count` is 0 unless the run is a shard whose tests have been divided. */
struct shard store_shard(struct store *store, struct scope run);

/* Visits the tests of all shards, in the order of collection. */
void store_each_divided_test(struct store *store, struct scope run,
			     void (*visit)(void *context, const struct divided_test *test), void *context);
