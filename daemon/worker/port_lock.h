/*
 * port_lock.h - the lock by which tests with fixed ports take turns on the host's network, among all its users.
 *
 * A keeper holds it, so it lasts exactly as long as the process tree that may have a port open.
 */
#pragma once

#include <stdbool.h>

/* It never waits. Call it again after port_lock_pause seconds, until it returns true. */
bool port_lock_try(void);
double port_lock_pause(void);

/* Gives up the lock, or the wait for it. */
void port_lock_leave(void);
