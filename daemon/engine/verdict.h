/* verdict.h - recording attempts, and the verdicts, trips and halts that follow from them. */
#pragma once

#include "daemon/engine/slot.h"
#include "daemon/store/journal.h"

/* A worker's `attempt` message. On a GPU, one that did not pass waits for verdict_settle. */
void verdict_take_attempt(struct slot *slot, struct batch *batch, int node, const cJSON *message);

/* A batch ended before its first node. */
void verdict_take_early_death(struct slot *slot, int suite, const cJSON *message);

/* pytest failed a batch for a reason that is no node's. On a GPU that too waits for verdict_settle. */
void verdict_take_session_failure(struct slot *slot, const struct batch *batch, const cJSON *message);
void verdict_settle(struct slot *slot, enum gpu_finding finding);

/* The node was running when its worker, allocation, daemon or host went. `slot` is NULL for the last two. */
void verdict_lose_node(struct run *run, struct slot *slot, int node, double started, const char *cause);

void verdict_record(struct run *run, const char *nodeid, const struct verdict_row *verdict, double duration);
