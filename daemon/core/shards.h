/*
 * shards.h - divides tests among the shards of --shard, so that all take equally long.
 *
 * Every machine must come to the same answer without talking to the others. So the answer depends on nothing but the
 * arguments, and all arithmetic is in whole numbers.
 *
 * A test may rely on an earlier one of its class or its file, and each part of a file costs a process. So files stay
 * whole if that is even enough. Otherwise a few are cut between classes, and only then between any two tests.
 */
#pragma once

#include "common/mem.h"

/* One test, or several that must not be parted. Those of a class are next to each other, and so are those of a file. */
struct shard_item {
	long cost;         /* Above 0, in any unit of time. */
	long process_cost; /* What a shard pays once for having any item of this file. */
	bool starts_file, starts_class;
	int shard; /* The answer, counted from 0. */
};

/*
 * It is even enough if the longest shard takes at most `tolerance` percent longer than the shortest. `loads` has room
 * for a number for each shard, and gets their costs.
 */
void shards_divide(struct shard_item *items, size_t count, int shards, int tolerance, long *loads);
