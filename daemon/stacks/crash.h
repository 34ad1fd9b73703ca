/*
 * crash.h - the catcher: a small library that a test process loads, so that its stack can be taken when it crashes.
 *
 * It handles only fatal signals that have their default action, so a handler of the program's own takes precedence. The
 * faulting thread sends its id to the keeper and stops the process. The keeper takes the stack and continues the
 * process, which then dies of the signal.
 *
 * Python loads it explicitly. Other programs have it first in LD_PRELOAD, and the keeper's pid in CATCH_VARIABLE or
 * GATE_VARIABLE. With the latter it also holds a GoogleTest program before each test: see catcher/gate.c.
 */
#pragma once

#include <signal.h>
#include <stddef.h>

#define CRASH_CATCHER_NAME "campaign-catcher"
#define CRASH_SIGNAL (SIGRTMIN + 1)

#define CATCH_VARIABLE "CAMPAIGN_CATCH"
#define GATE_VARIABLE "CAMPAIGN_GATE"

/* The path of a GoogleTest flag file. Its flags apply whatever main() does with the arguments. */
#define GATE_FLAGS_VARIABLE "CAMPAIGN_GATE_FLAGS"

/* This goes first in ASAN_OPTIONS, since AddressSanitizer otherwise refuses to start behind a preloaded library. */
#define ASAN_ALLOWANCE "verify_asan_link_order=0"

/* The library's bytes. */
const char *crash_catcher(size_t *size);

/* Installs the signal handlers. The library exports this. */
void campaign_catch_crashes(int keeper_pid);
