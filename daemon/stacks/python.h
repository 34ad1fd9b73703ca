/* python.h - the Python stacks of another process, read from its memory. It knows CPython 3.9 to 3.14. */
#pragma once

#include "daemon/stacks/snapshot.h"
#include "daemon/stacks/stacks.h"

struct python_runtime {
	uint64_t address; /* of _PyRuntime */
	int minor;
};

/* The minor version in the file name of an interpreter or a libpython; 0 for any other file. */
int python_minor_version(const char *path);

/* The process keeps running meanwhile, so a stack ends at the first frame whose names cannot be read. */
void python_read_stacks(const struct snapshot *snapshot, struct python_runtime runtime, struct stack_list *out);
