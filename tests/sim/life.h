/*
 * life.h - runs the real daemon. A "life" lasts from one start to the next stop or crash, and each life loads the
 * daemon's library anew. This file also replaces a few small services of the host.
 */
#pragma once

#include <stdbool.h>

enum crash { CRASH_OF_DAEMON, CRASH_OF_HOST };

/* `library` is the daemon as a shared object; its state goes under `folder`. */
void life_prepare(const char *library, const char *folder);

/* Starts the daemon, and returns when it has stopped or crashed. */
void life_live(void);

bool life_is_on(void);

/* Lives are numbered from 1, and boots of the host from 0. */
int life_number(void);
int life_boot(void);

/* Looks up a function in the library of the daemon that is running now. */
void *life_function(const char *name);

/* Notes that the daemon has been asked to stop, so it may now drop its workers and refuse its clients. */
void life_expect_stop(void);
bool life_is_stopping(void);

__attribute__((noreturn)) void life_crash(enum crash crash);

/* Plans a crash just before or just after the store's `nth` sync from now. */
void life_crash_at_sync(enum crash crash, int nth, bool after);
