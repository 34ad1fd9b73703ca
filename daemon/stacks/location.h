/* location.h - where a process is, in a few words, and which process of a tree matters. */
#pragma once

#include "daemon/stacks/stacks.h"

/* "FUNCTION (LIBRARY)" of the first frame outside the system and Python, or NULL. The caller frees these. */
char *location_of_fault(const struct stack *stack);

/* The same if it waits in a library; else its innermost Python function, or its program. */
char *location_of_process(const struct process_stacks *process);

/* The deepest that waits: rather in the kernel or a library than elsewhere, and no idle helper. NULL if there is none.
 */
const struct process_stacks *deepest_waiting(const struct stacks *stacks);

/* Whether it has moved between two samples. One that is busy must be on the same line to count as still. */
bool process_has_moved(const struct process_stacks *before, const struct process_stacks *after, bool is_busy);
