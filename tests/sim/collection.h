/* collection.h - the messages that a pytest process sends once it has imported its files. */
#pragma once

#include "tests/sim/pytest.h"

/*
 * Sends those messages, and returns whether the process goes on to run tests. It does not if it was started only for
 * discovery, or if its file cannot be imported.
 */
bool collection_report(const struct pytest *process, bool sees_no_gpu);

/* Returns how long the process's imports usually take. */
double collection_seconds(const struct pytest *process);
