/*
 * chance.h - the simulator's only source of randomness. Call it at most once in an expression: C leaves the order of
 * evaluation open, so two calls could make a seed play differently with another compiler.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/mem.h"

#define CHANCE_PICK(array) ((array)[chance_int(0, (int)ARRAY_LEN(array) - 1)])

void chance_seed(uint64_t seed);
uint64_t chance_bits(void);
bool chance(double probability);

/* Returns a number from `low` to `high`, both included. */
int chance_int(int low, int high);

/* Returns a time between `low` and `high`. Its logarithm is uniform, so short times are as common as long ones. */
double chance_seconds(double low, double high);
