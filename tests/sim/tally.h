/* tally.h - counts how often each situation occurs over all seeds, to show that the seeds still reach all of them. */
#pragma once

#include "common/mem.h"

/* Call this before the first fork, so that all seeds count in the same shared memory. */
void tally_open(void);

/* Traces the situation, and counts it if tally.c lists it. */
void tally(const char *group, const char *name);

/* Prints the counts, and returns how many are 0. */
int tally_print(void);
