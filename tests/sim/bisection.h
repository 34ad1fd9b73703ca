/* bisection.h - asks for bisections and diagnoses, and checks their answers against the planted polluter. */
#pragma once

#include "tests/sim/record.h"

/*
 * Asks to bisect a test that has failed in the run's campaign. Returns false if it finds no such test, or if a
 * bisection or a diagnosis is already under way there.
 */
bool bisection_ask(struct run *run);

/* Asks to diagnose the run's campaign. No setting cures a planted failure, so a finding that names one is false. */
bool diagnosis_ask(struct run *run);

/* The same for a campaign whose only failure is a victim. The seed fails unless the diagnosis finds its polluter. */
void diagnosis_expect_polluter(struct run *run);
