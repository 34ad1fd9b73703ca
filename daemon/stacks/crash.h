/*
 * crash.h - a small library that a test process loads, and that holds it still at a fatal signal.
 *
 * It stands in only for a signal's default action, so any handler of the process's own comes first. The faulting
 * thread sends its id to the keeper, and stops the process. Once continued, that dies of the signal.
 */
#pragma once

#include <signal.h>
#include <stddef.h>

#define CRASH_CATCHER_NAME "campaign-catcher"
#define CRASH_SIGNAL (SIGRTMIN + 1)

/* The library's bytes. */
const char *crash_catcher(size_t *size);

/* Its one export. */
void campaign_catch_crashes(int keeper_pid);
