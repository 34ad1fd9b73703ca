/* dispatch.h - which slot runs which piece of the queue, and taking work back. */
#pragma once

#include "daemon/core/claim.h"
#include "daemon/engine/allocation.h"

/* Begins a batch in the slot, if there is work that it can do now. */
void dispatch_batch(struct slot *slot);

/* The facts by which the queue chooses a piece for this slot. */
struct claim dispatch_claim(struct slot *slot);

/* The slot whose piece needs the allocation to itself, or NULL. */
const struct slot *dispatch_exclusive(const struct allocation *allocation);

/* Excludes the open tests that these rules cover, and returns how many. */
long dispatch_exclude(struct run *run, const struct exclusions *rules);
