/* collection.h - what a pytest process says once it has imported its files. */
#pragma once

#include "tests/sim/worker.h"

/* Returns whether it goes on to run nodes, as neither discovery nor a batch of a broken file does. */
bool collection_report(struct worker *worker, long process, const cJSON *job, bool sees_no_gpu, double seconds);
