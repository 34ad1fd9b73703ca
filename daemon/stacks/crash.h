/*
 * crash.h - a small library that a test process loads, and that holds it still at a fatal signal.
 *
 * It stands in only for a signal's default action, so any handler of the process's own comes first. The faulting
 * thread sends its id to the keeper, and stops the process. Once continued, that dies of the signal.
 *
 * Python loads it by hand. Other programs have it first in LD_PRELOAD, and the keeper's pid in one of two variables.
 * With the second it is also the gate of a GoogleTest program: see catcher/gate.c.
 */
#pragma once

#include <signal.h>
#include <stddef.h>

#define CRASH_CATCHER_NAME "campaign-catcher"
#define CRASH_SIGNAL (SIGRTMIN + 1)

#define CATCH_VARIABLE "CAMPAIGN_CATCH"
#define GATE_VARIABLE "CAMPAIGN_GATE"

/* The path of a GoogleTest flag file that is to hold whatever main() does with its arguments and flags. */
#define GATE_FLAGS_VARIABLE "CAMPAIGN_GATE_FLAGS"

/* What goes first in ASAN_OPTIONS, since AddressSanitizer refuses to start behind a preloaded library. */
#define ASAN_ALLOWANCE "verify_asan_link_order=0"

/* The library's bytes. */
const char *crash_catcher(size_t *size);

void campaign_catch_crashes(int keeper_pid);
