/*
 * placement.h - checks that a test starts only where and when the manual allows: on a GPU that has passed its checks,
 * in a process that may go on, and in a fresh one if an earlier attempt calls for that.
 */
#pragma once

#include "tests/sim/project.h"

/* Call this when the execution starts, before rules_check_start. */
void placement_check_start(struct execution *execution);
