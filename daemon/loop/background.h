/* background.h - runs long work without blocking the loop. Every `done` and `step` is called in a cycle. */
#pragma once

#include "daemon/worker/task.h"

void background_start(void);

/* Runs `work` on another thread, then `done` on the loop. */
void offload(void (*work)(void *context), void (*done)(void *context), void *context);

/* Repeats a small write to the store while it returns true, for 8 ms at most. Returns whether more is left. */
bool repeat_briefly(bool (*write)(void *context), void *context);

/* Calls `step` once in each cycle, for as long as it returns true. */
void in_slices(bool (*step)(void *context), void *context);

/* Runs a command (task.h). The result has no `errors`. */
void run_task(const struct task_spec *spec, task_done *done, void *owner);

/* *handle is the task until that has ended, and then NULL. */
void run_cancellable_task(const struct task_spec *spec, task_done *done, void *owner, struct task **handle);

/* Runs `campaignd ROLE ARGUMENT`. It fills in the `argv` and `env` of the spec. */
void run_role(const char *role, const char *argument, struct task_spec spec, task_done *done, void *owner);

/* Deletes a folder and its contents on another thread. */
void remove_in_background(const char *path);
