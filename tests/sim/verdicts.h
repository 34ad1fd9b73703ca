/*
 * verdicts.h - checks that each test gets one verdict in a run, and that it is the planted one, unless faults that hit
 * that very test allow another.
 */
#pragma once

#include "proto/cause.h"
#include "tests/sim/gpus.h"
#include "tests/sim/record.h"

/* What a run has stored about a test. */
struct test_record {
	struct test_record *next;
	const struct run *run;
	enum outcome verdict; /* Pending until there is a verdict. */

	/* attempts.c keeps these, from the attempts that the daemon has stored. */
	int tries, tries_on_corrupt_gpu; /* A try is an attempt that counts. */
	gpu_set gpus_of_every_try;
	enum outcome first_outcome, last_outcome; /* These four are about tries too. */
	enum cause last_cause;
	const char *first_message;
	bool has_failed, is_mixed;        /* A try has failed; the tries differ in their outcomes. */
	bool is_decided;                  /* Its tries are enough for a verdict, so no other may follow. */
	int uncounted[CAUSE_SIGKILL + 1]; /* Void and interrupted attempts, by cause. */
	const struct execution *last_void;

	/* breakers.c keeps the rest. */
	char slot[80];
	bool has_begun, has_counted; /* An attempt has begun; one has used up a try. */
	bool aborted, timed_out, last_failed_plainly;
};

/* How often each mishap may hit a test without deciding its verdict, as the manual promises. */
enum {
	FORGIVEN_GPU_FAULTS = 1,
	FORGIVEN_KILLS = 1,
	FORGIVEN_WORKER_LOSSES = 2,
	FORGIVEN_FULL_DISKS = 3,
	FORGIVEN_GPU_FAULTS_IN_A_HIVE = 3,
	FORGIVEN_UNSOUND_GPUS = 12,
	MOST_GPU_FAULTS = 24,
};

struct test_record *test_record_of(const struct run *run, struct test *test);

/* Returns when the test last began in the run, or if it never has, when the run began. */
double verdicts_last_start(const struct run *run, const struct test *test);

/* Call this in a world where nothing but tests breaks GPUs. Each such test must be convicted, and no other. */
void verdicts_expect_exact_blame(void);

/* Call this at the test's `node_finished` event. */
void verdicts_take(struct run *run, struct test *test, const cJSON *event);

/*
 * Compares a result that the store or a client has with the events. Unless it `is_current`, it may be older than the
 * verdict.
 */
void verdicts_check_shown(const struct run *run, const char *nodeid, enum outcome shown, bool is_current);
