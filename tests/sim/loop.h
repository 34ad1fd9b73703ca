/*
 * loop.h - replaces libuv's loop, timers and signals with simulated ones. pipe.c replaces its streams, and pool.c its
 * thread pool.
 */
#pragma once

#include <uv.h>

#include "tests/sim/agenda.h"

/* Calls into the daemon after `delay` and wakes its loop, unless that life of the daemon has ended by then. */
void loop_post(double delay, action *act, void *owner);

/* These are for the files that simulate other kinds of handle. An active handle keeps the loop alive. */
void loop_init_handle(uv_handle_t *handle, uv_handle_type type);
void loop_set_active(uv_handle_t *handle, bool active);

/* Activates the handle and stores it in *reference, which is set to NULL when the daemon closes the handle. */
void loop_init_process(uv_process_t *process, uv_process_t **reference);

/* Changes the count of requests in progress, which keep the loop alive although they have no handle. */
void loop_add_pending(int change);

void loop_signal(int number);

/* Forgets all handles and posted calls. Call this when the daemon's process has ended. */
void loop_reset(void);
