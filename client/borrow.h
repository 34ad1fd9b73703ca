/* borrow.h - `campaign borrow`. */
#pragma once

#include "client/args.h"

/* Returns the exit code, or -1 with *e set. */
int action_borrow(struct invocation *call, struct err *e);
