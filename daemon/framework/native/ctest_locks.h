/*
 * ctest_locks.h - keeps the ctests of several slots from running conflicting tests at once, as one ctest would.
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

/* A ctest that runs fixtures or CTestCustom.cmake's commands holds this lock for as long as it lives. */
void locks_take_for_fixtures(struct locks *locks);

/* Takes the locks for RUN_SERIAL, RESOURCE_LOCK, and the resources that ctest has allotted to the test in `env`. */
void locks_take_for_test(struct locks *locks, const struct entry *entry, const struct strv *env);

/* Releases the locks. The struct can be used again. */
void locks_drop(struct locks *locks);
