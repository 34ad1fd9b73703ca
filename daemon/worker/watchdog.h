/* watchdog.h - a deadline for a process tree that discounts the worker's own stalls, and looks for state D. */
#pragma once

#include "daemon/worker/tree.h"

struct watchdog {
	double deadline, limit; /* monotonic; the deadline is INFINITY when off */
	double last_tick, next_sample;
	struct process blocked; /* seen in state D, with no CPU time, at every sample since blocked_since */
	double blocked_since;
};

void watchdog_arm(struct watchdog *dog, double limit);

/* Only ever brings the deadline closer. */
void watchdog_shorten(struct watchdog *dog, double limit);

/* Call it again after the returned seconds. */
double watchdog_tick(struct watchdog *dog);
bool watchdog_expired(const struct watchdog *dog);

/* Whether a process of the tree has been in state D for too long. It is then in dog->blocked. */
bool watchdog_finds_blocked(struct watchdog *dog, const struct tree *tree);
