/* unsettled.h - bad news from a GPU, which counts only once a check that began after it has passed. */
#pragma once

#include "daemon/engine/verdict.h"

struct unsettled {
	struct held *held; /* oldest first */
	bool device_failed;
};

/* An attempt, a session failure, or the end of a batch that began no node of `suite`. On the cpu it counts at once. */
void unsettled_take(struct report report, int suite);

/* A check begins. */
void unsettled_cover(struct unsettled *unsettled);

/* A healthy GPU settles what its check covered, and any other finding everything. */
void unsettled_settle(struct unsettled *unsettled, enum gpu_finding finding);
void unsettled_drop(struct unsettled *unsettled);
