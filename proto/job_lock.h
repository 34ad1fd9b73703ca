/*
 * job_lock.h - the lock by which the daemon knows that the client of a CI job is alive.
 *
 * Each client locks one byte of a file in the state folder, and the lock's name is that byte's position. The kernel
 * releases it however the client ends. Unlike a connection it outlasts a daemon, and unlike a pid it means the same in
 * every container.
 */
#pragma once

#include "common/err.h"

/* Returns the descriptor that holds a new lock, and its name, which the caller frees. */
int job_lock_take(const char *home, char **name, struct err *e);

/* With NULL for `name` it asks about any job. A lock that cannot be examined just now counts as held. */
bool job_lock_is_held(const char *home, const char *name);
