/*
 * library_watch.h - turns on the GPU libraries' logging in a test process, and gathers what they log.
 *
 * A library that takes the name of a log file is given a pipe. So its log never reaches the disk, a crash loses nothing
 * that was written, and child processes, which open the file anew, cannot truncate each other's lines.
 *
 * All functions but the first accept NULL, and then do nothing.
 */
#pragma once

#include <uv.h>

#include "proto/message.h"

struct library_watch;

/* Sets the variables in `env`. The compilers' files go under `temporary`, which somebody else deletes. */
struct library_watch *library_watch_begin(uv_loop_t *loop, const char *temporary, struct strv *env);

/* Takes what the process has printed, since MIOpen logs there. */
void library_watch_add_output(struct library_watch *watch, const struct buf *output);

/* Call it now and then. If the compilers have written much, it deletes all but their reproducers. */
void library_watch_limit_files(struct library_watch *watch);

/* A `logs` message with all that has been logged so far, or NULL. The caller frees it. */
struct message *library_watch_report(struct library_watch *watch, const struct strv *secrets);
void library_watch_end(struct library_watch *watch);
