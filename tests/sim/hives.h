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

/* Whether these GPUs, of which there is at least one, are not all in one hive. */
bool hives_are_spanned(gpu_set set);
const char *hives_name(int gpu);

/* Resets the GPU's hive. Returns false if it is in none. */
bool hives_reset(int gpu);

/*
 * A test breaks this GPU. Outside a hive the GPU becomes sick. A hive is reset, and either stays down for a while, or
 * is back at once except for this GPU. `process_began` is when the test's process started.
 */
void hives_break_gpu(int gpu, double process_began);

/* Plans one reset for the worst moment: when the next process that is to run tests first looks for its GPU. */
void hives_reset_at_next_import(void);

/* Call this when such a process looks for these GPUs. */
void hives_note_import(gpu_set set);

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
