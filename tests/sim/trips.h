/* trips.h - the safety rules trip when they must, and only when they may. */
#pragma once

#include "tests/sim/record.h"

/* Every committed event, in order. `test` is NULL unless it is about a node. */
void trips_take_event(struct run *run, const char *type, struct test *test, const cJSON *data);

/* At the end of a commit, since a trip is stored along with the verdict that causes it. */
void trips_check_none_owed(void);
