/* borrower.h - a user of `campaign borrow`, and the rule that a run uses only GPUs that the daemon may give it. */
#pragma once

#include "tests/sim/record.h"
#include "tests/sim/worker.h"

/* Asks to borrow some GPUs. Returns false if the machine has none, or if no daemon is listening. */
bool borrower_ask(struct run *unused);

/* Asks the listening daemon for one GPU, without --now. The seed fails unless it is lent within `seconds`. */
void borrower_expect_loan(double seconds);

/* Whether a borrower has ever said --now. */
bool borrower_was_urgent(void);

/* Call this when the worker starts a process. It fails the seed if the GPU is borrowed or not locked. */
void borrower_check_use(const struct worker *worker);
