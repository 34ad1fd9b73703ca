/*
 * ctest_locks.h - what keeps the ctests of several slots out of each other's way, as one ctest keeps its own tests.
 *
 * The locks are files in a folder that a run's drivers on one host share. A wait for one ends early if the batch is
 * told to stop, so the caller checks for that afterwards.
 */
#pragma once

#include "daemon/framework/native/ctest.h"

struct locks {
	int *fds;
	size_t count;
};

/* For the whole life of a ctest that runs fixtures or CTestCustom.cmake's commands, which two must not do at once. */
void locks_take_for_fixtures(struct locks *locks, const cJSON *job);

/* For one test: RUN_SERIAL, RESOURCE_LOCK, and the resources that ctest has allotted it in `env`. */
void locks_take_for_test(struct locks *locks, const cJSON *job, const struct entry *entry, const struct strv *env);

/* Leaves it empty. */
void locks_drop(struct locks *locks);
