/* unwind.h - turns a snapshot into named frames, with libdw. It reads untrusted files, so only a helper calls it. */
#pragma once

#include "daemon/stacks/snapshot.h"
#include "daemon/stacks/stacks.h"

/* With `from_fault`, a stack begins at the frame that the signal interrupted. */
void unwind_process(const struct snapshot *snapshot, bool from_fault, struct process_stacks *out);
