/* describe.h - the words for a test or a process that did not end by itself. The caller frees what these return. */
#pragma once

#include "daemon/worker/process.h"

/* One line. The first says which limit has passed, and the second how the whole process ended. */
char *describe_timeout(const struct test_process *process);
char *describe_end(const struct test_process *process);

/* A finding, the native stacks, and Python's: its own dump if there is one. */
char *describe_stacks(const struct test_process *process);
