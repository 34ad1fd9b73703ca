/* causes.h - runs the search of a diagnosis, without a daemon, on clusters of failures whose cause is planted. */
#pragma once

#include <stdbool.h>

/* Prints the figures, and returns whether they meet their targets. */
bool causes_play(long count);
