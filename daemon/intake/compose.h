/* compose.h - putting a new run's options and environment together, from the request and from what the run inherits. */
#pragma once

#include "daemon/intake/submission.h"

/* Fills the submission's `spec` and `env`, and refuses options that would do nothing. */
int compose_spec(struct submission *submission, struct store *reader, struct err *e);
