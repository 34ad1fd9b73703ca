/* batch.h - one test process: starting it, leasing tests to it, and handling what its worker reports of it. */
#pragma once

#include "daemon/core/batch_state.h"
#include "daemon/engine/verdict.h"

/* What a test process is started for. */
struct job {
	const char *file;                        /* The path of its suite; NULL if it collects all files. */
	bool is_alone;                           /* It has its GPU to itself, and so is set up as with --jobs 1. */
	const struct collect_request *discovery; /* If this is set, it is a pass of discovery, and has no file. */
};

struct batch {
	struct batch *next;
	struct slot_context *context;
	long id;
	enum batch_state state;
	char *file;          /* NULL if it collects all files */
	char *marks;         /* what it has collected, for comparison with discovery */
	char *sent_job;      /* as the worker got it, to tell whether a spare is still set up rightly */
	bool has_discovered; /* It began as the run's discovery, and may stay to run the tests. */
	int threads;         /* its limit on a shared GPU, or 0 */
	double began;        /* monotonic */
	struct message *collection_failure;
	bool wants_all; /* Its program has turned out to run the tests in an order of its own. */
	struct process_history history;

	/* The rest is set once the batch has been assigned a piece. */
	int suite, piece;
	long row;       /* its id in the store */
	bool may_widen; /* If it collects other tests than discovery did, later batches collect all files. */
	bool has_last_lease, is_alone;
	int *leased; /* every test that it was given */
	size_t leased_count;
	int running; /* a test, or -1 */
	int started; /* how many tests it has begun */
	double running_since;
	struct batch_vitals {
		int pid;
		double cores, timeout, quiet; /* as last reported; `cores` is below 0 until then */
	} vitals;
};

/* Tells the slot's worker to start a process. */
struct batch *batch_start(struct slot_context *context, enum batch_state state, struct job job);
void batch_free(struct batch *batch);

/* Whether the batch is a spare for that file. One that began before discovery had ended may be set up wrongly. */
bool batch_serves(const struct batch *batch, const char *file, bool is_alone);
void batch_assign(struct batch *batch, int piece);

/* Steps the machine, and does all that it returns but BATCH_DO_OWE_CHECK. `cause` is for an interrupted test. */
unsigned batch_apply(struct batch *batch, enum batch_event event, enum cause cause);

/* Handles a worker's message about this process, and returns actions as batch_apply does. */
unsigned batch_handle_message(struct batch *batch, const struct message *message);

/* Whether each slot keeps one process, which takes tests from the others when it runs out, as under xdist. */
bool run_balances_in_process(const struct run *run);

/* Tops up the batch's leases, with no test that is known to need more than `time_left`. */
void batch_feed(struct batch *batch, double time_left);

/* The batch's worker has died. A test that was running is interrupted with `cause`. */
void batch_lose(struct batch *batch, enum cause cause);

static inline bool batch_died_early(const struct batch *batch, const struct message *ended)
{
	return !batch->started && (ended->ended.how == ENDING_DIED || batch->collection_failure);
}
