/* loop.h - libuv's loop, timers and signals, on the agenda. pipe.c has its streams, and pool.c its threads. */
#pragma once

#include <uv.h>

#include "tests/sim/agenda.h"

/* Calls into the daemon after `delay` and wakes its loop, unless that life of the daemon has ended by then. */
void loop_post(double delay, action *act, void *owner);

/* For the other files that simulate a kind of handle. An active one keeps the loop alive. */
void loop_init_handle(uv_handle_t *handle, uv_handle_type type);
void loop_set_active(uv_handle_t *handle, bool active);

/* *reference points to the process until the daemon has closed it. */
void loop_init_process(uv_process_t *process, uv_process_t **reference);

/* Counts what keeps the loop alive without a handle. */
void loop_add_pending(int change);

void loop_signal(int number);

/* The daemon's process is gone. */
void loop_reset(void);
