/* background.h - long work, done so that the loop does not wait for it. */
#pragma once

#include <stdbool.h>

/* Runs `work` on another thread, then `done` on the loop. */
void offload(void (*work)(void *context), void (*done)(void *context), void *context);

/* Calls `step` once in each turn of the loop, for as long as it returns true. */
void in_slices(bool (*step)(void *context), void *context);

/* Deletes a folder, off the loop. */
void remove_in_background(const char *path);
