/* background.h - long work, done so that the loop does not wait for it. Every callback comes in a cycle. */
#pragma once

#include "daemon/worker/task.h"

/* Starts the threads. */
void background_start(void);

/* Runs `work` on another thread, then `done` on the loop. */
void offload(void (*work)(void *context), void (*done)(void *context), void *context);

/* Repeats a small write for as long as it returns true, but for a moment at most. Returns whether there is more. */
bool for_a_moment(bool (*write)(void *context), void *context);

/* Calls `step` once in each cycle, for as long as it returns true. */
void in_slices(bool (*step)(void *context), void *context);

void run_task(const struct task_spec *spec, task_done *done, void *owner);

/* *handle is the task until that has ended, and then NULL. */
void run_cancellable_task(const struct task_spec *spec, task_done *done, void *owner, struct task **handle);

/* This binary in another role. */
void run_role(const char *role, const char *argument, double timeout, task_done *done, void *owner);

/* Deletes a folder, off the loop. */
void remove_in_background(const char *path);
