/* catch2.h - what is particular to the JUnit reports of Catch2 2 and 3. */
#pragma once

#include "daemon/import/import.h"
#include "daemon/import/junit_id.h"

/* "PROGRAM::NAME", or "PROGRAM::Fixture.NAME". `program` is the user's, or NULL for the suite's name. The caller frees
 * it. */
char *catch2_nodeid(const char *program, const char *suite, const struct case_names *names);

/* For a `failure`, `error` or `skipped` inside a case. */
void catch2_take_result(const char *element, const char *message, struct imported_attempt *attempt);

/* Takes the message out of the traceback, and makes a signal the cause. */
void catch2_end_case(struct imported_attempt *attempt);
