/* watchdog.h - the deadline of a process tree, and a watch for processes that are blocked in the kernel (state D). */
#pragma once

#include "daemon/worker/tree.h"

struct watchdog {
	double deadline, limit; /* in seconds; INFINITY if there is none */
	double last_tick, next_sample;
	struct process blocked; /* It has been in state D, and used no CPU, since `blocked_since`. */
	double blocked_since;
};

void watchdog_arm(struct watchdog *dog, double limit);

/* Like watchdog_arm, but only if that brings the deadline closer. */
void watchdog_shorten(struct watchdog *dog, double limit);

/* Extends the deadline by any time for which the worker itself was stalled. Returns the seconds to the next call. */
double watchdog_tick(struct watchdog *dog);
bool watchdog_expired(const struct watchdog *dog);

/* Whether a process of the tree has been in state D for too long. It is then in dog->blocked. */
bool watchdog_finds_blocked(struct watchdog *dog, const struct tree *tree);
