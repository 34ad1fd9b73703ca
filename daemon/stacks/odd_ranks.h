/* odd_ranks.h - finds the ranks of a hung test that are not where the others are. */
#pragma once

#include "daemon/stacks/stacks.h"

struct rank {
	int number, pid;
	int signal; /* with which it has crashed, or 0 */
};

/* What further samples and the test's output have shown of the processes. */
struct rank_activity {
	bool is_busy, has_moved, was_printing;
};

/*
 * Returns a text such as "rank 1 is in load (data.py), the others are in c10d::Work::wait (libtorch_cpu.so)", which the
 * caller frees. Returns NULL if the ranks are all in one place, or if they are merely at work in different places.
 */
char *odd_ranks_describe(const struct rank *ranks, size_t count, const struct stacks *stacks,
			 struct rank_activity activity);
