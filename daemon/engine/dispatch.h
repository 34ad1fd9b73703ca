/* dispatch.h - which slot runs which piece of the queue, and taking work back. */
#pragma once

#include "daemon/core/claim.h"
#include "daemon/engine/allocation.h"

/* Begins a batch in the slot, if there is work that it can do now. */
void dispatch_batch(struct slot *slot);
struct claim dispatch_claim(struct slot *slot);

/* The slot that needs the holding to itself, or NULL. */
const struct slot *dispatch_exclusive(const struct allocation *allocation);

/* Excludes the open nodes that these rules cover, and returns how many. */
long dispatch_exclude(struct run *run, const cJSON *rules);
void dispatch_recall_leases(struct run *run);
