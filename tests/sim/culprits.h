/* culprits.h - runs the search for culprits, without a daemon, on ranges of commits whose culprits are planted. */
#pragma once

#include <stdbool.h>

/* Prints the figures, and returns whether they meet their targets. */
bool culprits_play(long count);
