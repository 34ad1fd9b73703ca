/* borrower.h - a user of `campaign borrow`, and the rule that a run uses only GPUs that the daemon may give it. */
#pragma once

#include "tests/sim/record.h"
#include "tests/sim/worker.h"

/* Asks to borrow some GPUs. Returns false if the machine has none, or if no daemon is listening. */
bool borrower_ask(struct run *unused);

/* Call this when the worker starts a process. It fails the seed if the GPU is borrowed or not locked. */
void borrower_check_use(const struct worker *worker);
