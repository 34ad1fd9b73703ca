/*
 * verdicts.h - checks that each test gets one verdict in a run, and that it is the planted one, unless faults that hit
 * that very test allow another.
 */
#pragma once

#include "tests/sim/record.h"

/* What a run has stored about a test. */
struct test_record {
	struct test_record *next;
	const struct run *run;
	enum outcome verdict; /* Pending until there is a verdict. */

	/* breakers.c keeps the rest. */
	char slot[80];
	bool has_begun, has_counted; /* An attempt has begun; one has used up a try. */
	bool aborted, timed_out, last_failed_plainly;
};

struct test_record *test_record_of(const struct run *run, struct test *test);

/* Call this at the test's `node_finished` event. */
void verdicts_take(const struct run *run, struct test *test, const cJSON *event);

/*
 * Compares a result that the store or a client has with the events. Unless it `is_current`, it may be older than the
 * verdict.
 */
void verdicts_check_shown(const struct run *run, const char *nodeid, enum outcome shown, bool is_current);
