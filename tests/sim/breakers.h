/* breakers.h - checks that the safety rules (the circuit breakers) trip when they must, and only when they may. */
#pragma once

#include "tests/sim/record.h"

/* Call this with every committed event, in order. `test` is NULL unless the event is about a test. */
void breakers_take_event(struct run *run, const char *type, struct test *test, const cJSON *data);

/* Call this after the last event of a commit, because a trip is stored together with the verdict that causes it. */
void breakers_check_none_owed(void);
