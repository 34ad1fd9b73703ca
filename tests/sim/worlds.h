/*
 * worlds.h - random seeds, and seeds that are each about one situation which random ones would reach too seldom.
 *
 * `variant` counts the seeds of a world from 0, so that each of its variations is sure to be played. `folder` is the
 * seed's temporary folder.
 */
#pragma once

#include "tests/sim/gpus.h"
#include "tests/sim/project.h"

/* Random campaigns, commands and faults: on a small machine, or on one with that many GPUs. */
void world_at_random(const char *folder, int variant);
void world_of_chance(const char *folder, int gpu_count);

/* A hive of 8 GPUs that reset by themselves, and campaigns of which a few tests reset it too. */
void world_of_flapping_hive(const char *folder, int variant);

/* Several GPUs, of which one fails every test and passes every check. */
void world_of_corrupt_gpu(const char *folder, int variant);

/* The same, with jobs of one GPU and of two. */
void world_of_corrupt_gpu_in_pairs(const char *folder, int variant);

/* One GPU of another architecture, and a monitoring agent on all, which the user sooner or later says to ignore. */
void world_of_watched_gpus(const char *folder, int variant);

/* Most tests fail in one way. The machine may have faults too. */
void world_of_bad_build(const char *folder, int variant);

/* Several jobs share a GPU, and many tests fail, so that failures end while another slot's check is running. */
void world_of_shared_gpu(const char *folder, int variant);

/* Nearly every test aborts, hangs or lacks its kernel, so that the safety rules trip again and again. */
void world_of_tripping_rules(const char *folder, int variant);

/* Campaigns that compete for the GPUs, under time limits that most of them reach. */
void world_of_time_limits(const char *folder, int variant);

/* A campaign with short windows, and one test that is longer than any of them. */
void world_of_short_windows(const char *folder, int variant);

/* A campaign whose only failure is the victim of a polluter, and then its diagnosis. */
void world_of_polluter(const char *folder, int variant);

/* A short campaign that one kind of fault hits several times. Each variant has the next kind. */
void world_of_one_fault(const char *folder, int variant);

/* Call this when a run starts a process or a command on these GPUs. */
void worlds_check_use(gpu_set used);

/* Call these when a safety rule has tripped at that test, and when a test starts. */
void worlds_take_trip(const struct test *test);
void worlds_check_start(const struct execution *execution);

/* Call this when the daemon has fenced that device for giving wrong results. Returns its GPU, if it is one. */
gpu_set worlds_take_distrust(const char *device);

/* Call this when all runs have ended. */
void worlds_audit(void);
