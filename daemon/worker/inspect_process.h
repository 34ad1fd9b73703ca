/* inspect_process.h - what a worker tells of tests that are still running. */
#pragma once

#include "daemon/worker/process.h"

/* Answers with `seen`. `process` may be NULL. */
void inspect_answer(struct worker *worker, struct test_process *process, const struct order *order);

/* Sends `vitals` when they are due. A node that is over within a second costs nothing. */
void inspect_send_vitals(struct test_process *process);
