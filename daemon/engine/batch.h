/* batch.h - one test process: leasing nodes to it, and hearing how they went. */
#pragma once

#include "daemon/core/batch_state.h"
#include "daemon/engine/verdict.h"

struct batch {
	struct batch *next;
	struct slot_context *context;
	long id;
	enum batch_state state;
	char *file, *marks; /* `file` is NULL if it has all files */
	cJSON *job;
	double began; /* monotonic */
	struct message *collection_failure;
	bool wants_all; /* its program has turned out to run its tests in an order of its own */
	bool saw_fault;
	struct process_past past;

	/* Once it has been assigned. */
	int suite, piece;
	long row;
	bool may_widen, has_last_lease, is_alone;
	bool has_doubted_skip; /* It was leased a test that must not follow a failure. */
	int excused;           /* failures that it went on after */
	int *leased;           /* every node that it was given */
	size_t leased_count;
	int running, started; /* a node or -1, and how many it has begun */
	double running_since;
	struct batch_vitals {
		int pid;
		double cores, timeout, quiet; /* as last heard; `cores` is below 0 until then */
	} vitals;
};

/* Takes `job`. */
struct batch *batch_start(struct slot_context *context, enum batch_state state, cJSON *job);

/* One that `is_alone` is as with --jobs 1. */
cJSON *batch_job(const struct slot_context *context, const char *file, bool is_alone);

/* Completes discovery's `job`, for a process that may go on to run the tests. */
cJSON *batch_discovery_job(const struct slot_context *context, cJSON *job);
void batch_free(struct batch *batch);

/* Whether it is a spare for that file. One may date from before discovery knew how the file must be collected. */
bool batch_serves(const struct batch *batch, const char *file, bool is_alone);
void batch_assign(struct batch *batch, int piece);

/* Steps its machine, and returns the actions. It has done all but BATCH_DO_OWE_CHECK. `cause` is an interruption's. */
unsigned batch_apply(struct batch *batch, enum batch_event event, enum cause cause);

/* A message about one of its nodes, or its readiness for them. Returns the actions, as above. */
unsigned batch_hear(struct batch *batch, const struct message *message);

/* Whether, as under xdist, each slot keeps one process, which takes over tests from the others when it has none left.
 */
bool run_balances_in_process(const struct run *run);

/* Tops its leases up. No node is given that is known to need more than `time_left`. */
void batch_feed(struct batch *batch, double time_left);

/* Its worker is gone. */
void batch_lose(struct batch *batch, enum cause cause);

/* Whether it began as the run's discovery, and may stay to run the tests. */
static inline bool batch_has_discovered(const struct batch *batch)
{
	return json_bool(batch->job, "then_runs");
}

static inline bool batch_died_early(const struct batch *batch, const struct message *ended)
{
	return !batch->started && (ended->ended.how == ENDING_DIED || batch->collection_failure);
}
