/*
 * shard_join.h - makes one run of the first runs of several shards, as their exports are read one after the other.
 *
 * Each export lists the tests of all shards. The joined run has those of the first list, so a test that no export
 * gives a verdict cannot go unnoticed. A test is taken only from the shard that the list names, so it cannot come
 * twice.
 */
#pragma once

#include "daemon/model/shard.h"
#include "daemon/store/store.h"

/* A zeroed one has no shards. */
struct shard_join {
	bool is_given[MAX_SHARDS + 1]; /* By index. The caller sets it for all the exports before the first is read. */
	struct shard first;
	int present; /* The index of the shard that is being read, or 0 if the export is no shard. */
	long listed; /* How many tests of the first list have been read. */
	struct owner {
		long node;
		int shard;
	} * owners; /* They are sorted by `node`. */
	size_t owner_count;
	char *unfinished; /* Why the joined run is not complete, or NULL. */
};

/* Takes the record of a shard's first run. The first such record becomes `joined`, and the others add to that. */
int shard_join_add_run(struct shard_join *join, cJSON *joined, const cJSON *run, struct err *e);

/* Whether the list that is being read is the first, whose tests the caller adds to the run. */
static inline bool shard_join_takes_list(const struct shard_join *join)
{
	return join->present && join->present == join->first.index;
}

/* Notes whose test it is. If that shard is missing, the test is missed. */
void shard_join_add_test(struct shard_join *join, struct store *store, struct scope run, long node,
			 const struct divided_test *test, double time);

/* Whether the test belongs to the shard that is being read. */
bool shard_join_owns(const struct shard_join *join, long node);
void shard_join_drop(struct shard_join *join);
