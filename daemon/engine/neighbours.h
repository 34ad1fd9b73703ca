/*
 * neighbours.h - how the allocations on this host's GPUs affect each other, whichever campaigns they belong to.
 *
 * A reset takes down a whole hive, and hides all the host's GPUs from processes that start during it.
 */
#pragma once

#include "daemon/engine/allocation.h"

/* In each cycle, tells the judge of the host's new faults, and of the failures that other allocations have to check. */
void neighbours_advance(struct allocation *allocation);

/* The slot whose turn it is to have a hive to itself, or NULL. A host has one at a time, as a reset disturbs all. */
const struct slot *neighbours_claimant(const struct allocation *allocation);

/* Whether the allocation must make way for that slot, or is a probe that must wait for its own turn. */
bool neighbours_must_yield(const struct allocation *allocation, const struct slot *claimant);

/* Whether the allocation is the only one in its hive that does anything. */
bool neighbours_are_idle(const struct allocation *allocation);
