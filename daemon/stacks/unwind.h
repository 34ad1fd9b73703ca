/* unwind.h - turns a snapshot into named frames, with libdw. It reads untrusted files, so only a helper calls it. */
#pragma once

#include "daemon/stacks/snapshot.h"
#include "daemon/stacks/stacks.h"

/* With `from_fault`, a stack begins at the frame that the signal interrupted. */
void unwind_process(const struct snapshot *snapshot, bool from_fault, struct process_stacks *out);

/* python.c */

struct python_runtime {
	uint64_t address; /* of _PyRuntime */
	int minor;
};

/* The minor version in the file name of an interpreter or a libpython; 0 for any other file. */
int python_minor_version(const char *path);

/* The process keeps running meanwhile, so a stack ends at the first frame whose names cannot be read. */
void python_read_stacks(const struct snapshot *snapshot, struct python_runtime runtime, struct stack_list *out);
