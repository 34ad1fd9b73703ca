/* location.h - names the code that a process is in, and picks the process of a tree that best explains a hang. */
#pragma once

#include "daemon/stacks/stacks.h"

/* "FUNCTION (LIBRARY)" of the innermost frame outside the system and Python, or NULL. The caller frees these. */
char *location_of_crash(const struct stacks *crash);

/* The same if it waits in a library or the kernel. Otherwise it is its innermost Python function, or its program. */
char *location_of_process(const struct process_stacks *process);

/*
 * Prefers a process that waits in the kernel, then one in a library, and takes an idle helper last. Among equals it
 * takes the deepest in the tree. Returns NULL if there is no process.
 */
const struct process_stacks *deepest_waiting(const struct stacks *stacks);

/* Whether it has moved between two samples. For a busy process, another line of Python is enough. */
bool process_has_moved(const struct process_stacks *before, const struct process_stacks *after, bool is_busy);
