/* worlds.h - seeds that are about one kind of bad machine, and have no other fault. */
#pragma once

#include "tests/sim/gpus.h"

/* A hive of 8 GPUs that reset by themselves, and campaigns of which a few tests reset it too. */
void world_of_flapping_hive(const char *folder);

/* Several GPUs, of which one fails every test and passes every check. */
void world_of_corrupt_gpu(const char *folder);

/* One GPU of another architecture, and a monitoring agent on all, which the user sooner or later says to ignore. */
void world_of_watched_gpus(const char *folder);

/* Most tests fail in one way, on a machine that has other faults too. */
void world_of_bad_build(const char *folder);

/* A run starts a process on them. */
void worlds_check_use(gpu_set used);

/* The daemon has given up on that device for its wrong results. */
void worlds_take_distrust(const char *device);

/* When everything has ended. */
void worlds_audit(void);
