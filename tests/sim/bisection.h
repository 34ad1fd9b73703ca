/* bisection.h - asking for a bisection, and checking its answer against the planted polluter. */
#pragma once

#include "tests/sim/record.h"

/* Of a node that has failed in the run's campaign. False if there is none, or if a bisection is under way there. */
bool bisection_ask(struct run *run);

/* The same for a diagnosis. No change cures a planted failure, so it may find none. */
bool diagnosis_ask(struct run *run);
