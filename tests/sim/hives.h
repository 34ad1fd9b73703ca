/* hives.h - groups of GPUs that are reset together. During a reset, no new process on the host sees any GPU. */
#pragma once

#include "tests/sim/gpus.h"

/*
 * Groups the host's GPUs into hives of `size`. With a kernel log, the workers report each reset. Without one, a hive
 * stays down until a check has shown the fault.
 */
void hives_install(int size, bool has_kernel_log);

/* Returns these GPUs, and all that share a hive with one of them. */
gpu_set hives_around(gpu_set set);
const char *hives_name(int gpu);

/* Resets the GPU's hive. Returns false if it is in none. */
bool hives_reset(int gpu);

/* From now on hives reset by themselves at random times, `mean_seconds` apart on average. */
void hives_flap(double mean_seconds);
bool hives_are_flapping(void);

bool hives_are_down(gpu_set set);

/*
 * Call this when the daemon has stored a failed check of the GPU. `is_first_report` is false if the daemon already knew
 * that it was sick, or if that run's check has never passed.
 */
void hives_note_failure_stored(int gpu, bool is_first_report);

/* Whether a process that first looks for these GPUs now finds none. */
bool hives_hide(gpu_set set);
