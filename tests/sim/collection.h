/* collection.h - the messages that a pytest process sends once it has imported its files. */
#pragma once

#include "tests/sim/worker.h"

/*
 * Sends those messages, and returns whether the process goes on to run tests. It does not if it was started only for
 * discovery, or if its file cannot be imported.
 */
bool collection_report(struct worker *worker, long process, const cJSON *job, bool sees_no_gpu, double seconds);
