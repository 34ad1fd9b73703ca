/* faults.h - injects faults at random times. A seed has a limited number of them, so every run must end at last. */
#pragma once

#include <stdbool.h>

void faults_begin(int count);
bool faults_are_over(void);
