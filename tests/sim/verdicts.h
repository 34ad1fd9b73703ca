/* verdicts.h - one verdict a node, and the true one, unless faults that hit that very node allow another. */
#pragma once

#include "tests/sim/record.h"

/* What a run has recorded of a test. */
struct entry {
	struct entry *next;
	const struct run *run;
	enum outcome verdict; /* pending until there is one */

	/* Kept by trips.c. */
	char slot[80];
	bool has_begun, has_counted; /* any attempt; and one that used up a try */
	bool aborted, timed_out, last_failed_plainly;
};

struct entry *entry_of(const struct run *run, struct test *test);

/* At its node_finished event. */
void verdicts_take(const struct run *run, struct test *test, const cJSON *event);

/* A result that the store or a client has. Unless it `is_current`, it may be from before the verdict. */
void verdicts_check_shown(const struct run *run, const char *nodeid, enum outcome shown, bool is_current);
