/* faults.h - what goes wrong, at seeded moments. There are only so many, so that everything must end. */
#pragma once

#include <stdbool.h>

void faults_begin(int count);
bool faults_are_over(void);
