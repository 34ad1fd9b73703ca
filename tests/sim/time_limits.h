/* time_limits.h - checks that a run ends by its --time-limit, and that the limit hides no failure and invents none. */
#pragma once

#include "tests/sim/record.h"

bool time_limits_apply(const struct run *run);

/* Call this in a world without faults. A run must then have completed when its limit has passed. */
void time_limits_expect_punctuality(void);

void time_limits_check_running(const struct execution *execution);
void time_limits_check_state(const struct run *run);
void time_limits_check_not_run(const struct run *run, struct test *test);

/* Checks a verdict that the limit has forced. Returns false, and checks nothing, if it is not such a verdict. */
bool time_limits_take_verdict(const struct run *run, struct test *test, enum outcome verdict);
