/* causes.h - the inquiry of a diagnosis, against clusters whose cause is planted. */
#pragma once

#include <stdbool.h>

/* Prints the figures, and returns whether they meet their targets. */
bool causes_play(long count);
