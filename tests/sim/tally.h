/* tally.h - how often each thing happened over all seeds, which shows that they still reach it. */
#pragma once

#include "common/mem.h"

/* Before the first fork: all seeds count into the same memory. */
void tally_open(void);

/* Counts it if tally.c lists it, and traces it in any case. */
void tally(const char *group, const char *name);

/* Prints the counts, and returns how many are 0. */
int tally_print(void);
