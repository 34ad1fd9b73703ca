/* chance.h - the one source of randomness. Draw at most once in an expression, whose order C leaves open. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/mem.h"

#define CHANCE_PICK(array) ((array)[chance_int(0, (int)ARRAY_LEN(array) - 1)])

void chance_seed(uint64_t seed);
uint64_t chance_bits(void);
bool chance(double probability);

/* Both ends are included. */
int chance_int(int low, int high);

/* Each order of magnitude between the two is as likely as the next. */
double chance_seconds(double low, double high);
