/* start.h - starts the daemon's program: in the background, in place of this process, or for a single task. */
#pragma once

#include "common/json.h"

/* Returns a socket that is connected to the daemon of the state folder `home`. If none is running, it starts one. */
int daemon_connect(const char *home, struct err *e);

/* Says that this process is a CI job, even if its environment has no mark of one. */
void daemon_start_for_job(void);

/* Replaces this process with the daemon. Returns only on failure. */
int daemon_exec(struct err *e);

/*
 * Runs `campaignd ROLE ARGUMENT`, and returns the JSON that it prints. It shares our stderr. Ctrl-C is passed on to it
 * and sets *interrupted, and it gets SIGTERM if we die, so that it can clean up.
 */
cJSON *daemon_run_role(const char *role, const char *argument, bool *interrupted, struct err *e);

/* How long to wait for a daemon that is checking a large store as it starts, or for a stuck process as it stops. */
enum { DAEMON_WAIT_SECONDS = 120, DAEMON_POLL_MICROSECONDS = 10000 };
