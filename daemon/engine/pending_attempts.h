/* pending_attempts.h - bad news from a GPU, which counts only once a check that began after it has passed. */
#pragma once

#include "daemon/engine/verdict.h"

struct pending_attempts {
	struct held *held, **end; /* oldest first */
	enum gpu_finding finding; /* of a holding that has failed */
	double next_due;          /* when a skip has waited long enough; 0 if none waits */
	int failures;             /* among those that are held */
};

/* An attempt, a session failure, or the end of a batch that began no node of `suite`. On the cpu it counts at once. */
void pending_attempts_take(struct ended_attempt report, int suite);

/* A check begins. */
void pending_attempts_cover(struct pending_attempts *pending);

enum settling {
	SETTLE_ALL,
	SETTLE_COVERED,
	SETTLE_YOUNG, /* those of processes whose start is still in doubt */
	SETTLE_DUE,   /* skips of processes whose start no longer is */
};
void pending_attempts_settle(struct pending_attempts *pending, enum settling which, enum gpu_finding finding);
void pending_attempts_drop(struct pending_attempts *pending);
