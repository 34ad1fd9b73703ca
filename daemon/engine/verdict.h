/*
 * verdict.h - the engine's side of the judge. It gathers the facts about an attempt for core/judge.h, and carries out
 * what the judge decides: it stores, logs, fences and requeues.
 */
#pragma once

#include "daemon/core/judge.h"
#include "daemon/engine/slot_context.h"
#include "daemon/store/journal.h"

/*
 * Hands a worker's report to the judge. The caller fills in the attempt's kind, test, suite, batch and process.
 * Returns whether it is a failure that is no reason to end its process.
 */
bool verdict_take(struct slot_context *context, struct ended_attempt attempt, const struct message *message);

/* The test was running when its worker, allocation, daemon or host was lost. After a restart, `context` is NULL. */
void verdict_lose_node(struct run *run, struct slot_context *context, struct ended_attempt attempt, double started,
		       enum cause cause);

/* These take a list of attempts that the judge has released: the first judges them, and the second only frees them. */
void verdict_settle(struct ended_attempt *released);
void verdict_discard(struct ended_attempt *released);

/* Call it before the run's work is dropped. Pending attempts stay unsettled in the store, so their tests run again. */
void verdict_abandon_samples(struct run *run);

/* Stores a test's verdict, and tells of it in the run's events. */
void verdict_record(struct run *run, const char *nodeid, const struct verdict_row *verdict, double duration);
