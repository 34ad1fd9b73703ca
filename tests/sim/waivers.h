/*
 * waivers.h - checks the shortcuts that the daemon takes in a bad build.
 *
 * A signature is established once ten tests have failed with it. Only then may a process go on after such a failure,
 * and may the failure go without a retry. A sample that passes in a fresh process withdraws the signature again.
 */
#pragma once

#include "tests/sim/verdicts.h"

enum { FAILURES_THAT_ESTABLISH = 10 };

/* Call this at each verdict that is a failure. `message` is that of the test's first try, or NULL. */
void waivers_take_failed_verdict(struct run *run, const char *message);

/* Call this when a pass of the test has counted. */
void waivers_take_pass(const struct run *run, const struct test_record *recorded);

/* Whether enough tests of the run have failed with this message for it to have been established at some time. */
bool waivers_was_established(const struct run *run, const char *message);

/* Returns NULL if the test's retry may be waived, and otherwise why not. */
const char *waivers_objection(const struct run *run, const struct test *test);
