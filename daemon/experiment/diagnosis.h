/* diagnosis.h - working through a casebook, a case on each device. The run's nodes are the cases' leads. */
#pragma once

#include "daemon/experiment/strategy.h"

extern const struct strategy DIAGNOSIS;
