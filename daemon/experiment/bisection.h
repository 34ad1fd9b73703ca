/* bisection.h - finding a polluter. The run's nodes are the candidates in the order in which they ran, and last the
 * victim. */
#pragma once

#include "daemon/experiment/strategy.h"

extern const struct strategy BISECTION;
