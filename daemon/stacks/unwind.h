/* unwind.h - from a snapshot to named frames, with libdw. It reads files that the tests chose, so a helper runs it. */
#pragma once

#include "daemon/stacks/snapshot.h"
#include "daemon/stacks/stacks.h"

/* With `from_fault`, a stack begins at the frame that the signal interrupted. */
void unwind_process(const struct snapshot *snapshot, bool from_fault, struct process_stacks *out);
