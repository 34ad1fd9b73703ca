/* hives.h - GPUs that are reset together, while no new process on the host sees any GPU. */
#pragma once

#include "tests/sim/gpus.h"

/* Of `size` GPUs each. With a kernel log the workers read of each reset; without, a hive is down until a check shows
 * it. */
void hives_install(int size, bool has_kernel_log);

/* With all that share a hive with one of them. */
gpu_set hives_around(gpu_set set);
const char *hives_name(int gpu);

/* False if the GPU is in no hive. */
bool hives_reset(int gpu);

/* From now on some GPU resets by itself, at random, that often on average. */
void hives_flap(double mean_seconds);
bool hives_are_flapping(void);

bool hives_are_down(gpu_set set);

/* `is_news` unless the GPU was known to be sick, or the check has never passed. */
void hives_note_failure_stored(int gpu, bool is_news);

/* Whether a process that first looks for these GPUs now finds none. */
bool hives_hide(gpu_set set);
