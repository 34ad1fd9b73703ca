/* worlds.h - seeds that are about one kind of bad machine, and have no other fault. */
#pragma once

/* A hive of 8 GPUs that reset by themselves, and campaigns of which a few tests reset it too. */
void world_of_flapping_hive(const char *folder);

/* Several GPUs, of which one fails every test and passes every check. */
void world_of_lying_gpu(const char *folder);

/* The daemon has given up on that device for its wrong results. */
void worlds_take_distrust(const char *device);

/* When everything has ended. */
void worlds_audit(void);
