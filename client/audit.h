/* audit.h - what `audit` adds to `run`: a check before the tests, and the findings after them. */
#pragma once

#include "client/args.h"

/* A list that --write could not replace should be refused now, and not after hours of tests. */
int audit_check_writable(const struct invocation *call, struct err *e);

/* Fetches the answer, which changes the list if `writes`, and prints it. Returns the exit code, or -1. */
int audit_conclude(const char *campaign, bool writes, bool json, struct err *e);

/* The same for an answer that is there already. */
int audit_print(const cJSON *answer, bool writes, bool json, struct err *e);
