/* guard.h - runs a command in the user's terminal, so that it outlives neither this process nor its time. */
#pragma once

enum { EXIT_OUT_OF_TIME = 124 };

/*
 * Returns the command's exit status as a shell gives it, or EXIT_OUT_OF_TIME. `seconds` may be infinite. `prepare` is
 * called first, in a process that lasts until the command has ended, even if this one is killed.
 */
int guard_run(char *const *argv, double seconds, void (*prepare)(const void *context), const void *context);
