/* breaker_actions.h - applying the safety rules. */
#pragma once

#include "daemon/engine/slot_context.h"

/* The node has run there, and has its verdict. */
void breaker_consider(struct slot_context *context, int node, enum outcome outcome);

/*
 * A trip puts the rest of its file off, so that one bad file does not halt the run before the others have had their
 * turn. Where one process has all files, this does it, once that process has given its leases back.
 */
void breaker_defer_file(const struct slot_context *context);
