/* borrower.h - `campaign borrow`, and the rule that a run uses only GPUs that are the daemon's to give. */
#pragma once

#include "tests/sim/record.h"
#include "tests/sim/worker.h"

/* Returns whether it gave the command. */
bool borrower_ask(struct run *unused);

/* The worker starts a process. */
void borrower_check_use(const struct worker *worker);
