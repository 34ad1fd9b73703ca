/* rerun.h - choosing the tests of a later run from what the campaign has recorded. Both fill `submission->nodeids`. */
#pragma once

#include "daemon/intake/submission.h"

/* Takes the tests that the request names or selects, and sets the plan's `failure_rate`. */
int rerun_choose(struct submission *submission, struct store *reader, struct err *e);

/* Takes the tests that ran before the failing one, and then that. Sets `base.run` to the run in which it failed. */
int bisection_choose(struct submission *submission, struct store *reader, struct err *e);
