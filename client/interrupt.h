/*
 * interrupt.h - SIGINT, SIGTERM and SIGHUP, for a command that has work left to do after one of them.
 *
 * Only the first signal counts, and all times here are seconds since it came. From then on no system call blocks for
 * long, so neither a silent daemon nor a full pipe on stdout keeps the command from that work.
 */
#pragma once

#include <stdbool.h>

/* Without `even_if_ignored`, a SIGHUP that nohup has ignored stays so. The command exits by `last_moment` at the
 * latest. */
void interrupt_catch(bool even_if_ignored, double last_moment);

/* Returns 128 plus the signal's number, as a shell would; or 0 if none has come. */
int interrupt_exit_code(void);

/* It is 0 if no signal has come. */
double interrupt_seconds(void);

/* Lets requests to the daemon go on until this time. At first it is 0, so that a signal ends them at once. */
void interrupt_allow(double seconds);

/* Whether a signal has come, and that time has passed. */
bool interrupt_is_due(void);

/* Changes the last moment. */
void interrupt_exit_by(double seconds);
