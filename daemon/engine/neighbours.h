/* neighbours.h - what the holdings on this host's GPUs owe each other, whichever campaigns they are of. */
#pragma once

#include "daemon/engine/allocation.h"

/* Applies the faults that are new to the holding, and settles what no neighbour can put in doubt any more. */
void neighbours_advance(struct allocation *allocation);

/* The slot whose turn it is to have its hive to itself, or NULL. A host has one at a time, as a reset disturbs all. */
const struct slot *neighbours_claimant(const struct allocation *allocation);

/* Whether the holding must make way for that slot, or as a probe must wait for its own turn. */
bool neighbours_must_yield(const struct allocation *allocation, const struct slot *claimant);

/* Whether the holding is the only one in its hive that does anything. */
bool neighbours_are_idle(const struct allocation *allocation);
