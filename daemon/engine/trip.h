/* trip.h - applying the safety rules. */
#pragma once

#include "daemon/engine/place.h"

/* The node has run there, and has its verdict. */
void trip_consider(struct place *place, int node, enum outcome outcome);

/*
 * A trip puts the rest of its file off, so that one bad file does not halt the run before the others have had their
 * turn. Where one process has all files, this does it, once that process has given its leases back.
 */
void trip_defer_file(const struct place *place);
