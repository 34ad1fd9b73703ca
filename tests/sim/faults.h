/* faults.h - injects faults at random times. A seed has a limited number of them, so every run must end at last. */
#pragma once

#include <stdbool.h>

/* What a machine must have, besides a GPU, for a kind of fault to occur on it. */
enum fault_need { NEEDS_NOTHING, NEEDS_HIVE, NEEDS_CLUSTER };

/* Gives this seed only one kind of fault, spread evenly over a short campaign. Successive indexes take every kind. */
enum fault_need faults_enable_only(int index);

/* Schedules `count` faults. Unless one kind has been chosen, they are of a few random kinds. */
void faults_begin(int count);
bool faults_are_over(void);
