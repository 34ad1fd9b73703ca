/* life.h - the real daemon, loaded afresh for each of its lives, and the parts of its host that have no file here. */
#pragma once

#include <stdbool.h>

enum crash { CRASH_OF_DAEMON, CRASH_OF_HOST };

/* `library` is the daemon as a shared object; its state goes under `folder`. */
void life_prepare(const char *library, const char *folder);

/* Returns when the daemon has stopped or crashed. */
void life_live(void);

bool life_is_on(void);
int life_boot(void);

/* A function of the daemon that is now alive. */
void *life_function(const char *name);

/* It has been asked to stop, and so may drop its workers and refuse its clients. */
void life_expect_stop(void);
bool life_is_stopping(void);

__attribute__((noreturn)) void life_crash(enum crash crash);

/* The crash comes just before or after the `nth` sync from now. */
void life_crash_at_sync(enum crash crash, int nth, bool after);
