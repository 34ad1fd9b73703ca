/* widths.h - gives core/demand.h and core/packing.h the facts of a run, to learn which allocations it should hold. */
#pragma once

#include "daemon/core/packing.h"
#include "daemon/engine/allocation.h"

/* What bounds the widths of the run's tests now. */
struct width_limits widths_limits(const struct run *run);

/* The number of GPUs on which the run discovers its tests. */
int widths_of_discovery(const struct run *run);

/* Sets the `fate` of each allocation, and says which to ask for next. A run that is leaving has no `reservations`. */
struct packing_plan widths_plan(struct run *run, const struct reservations *reservations);

/* Whether the run has an allocation of this width beside that one, or room for one. */
bool widths_allow_second(const struct allocation *allocation);

/* Whether the slots of this run have tests of more than one width to run. */
bool widths_are_mixed(const struct run *run);
