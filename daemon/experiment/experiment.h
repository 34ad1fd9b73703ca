/*
 * experiment.h - running the trials that a diagnosis, a bisection, a search for culprits or a bundle asks for.
 *
 * A trial is a child run: it waits in the queue, obeys windows and has its GPU checked like any other.
 */
#pragma once

#include "daemon/engine/run.h"

/* An experiment that is not measured in tests keeps this small document, which its status shows as `search`. */
#define PROGRESS_DOCUMENT "search_progress"

/* Ends the trials that are over, and starts the next. Call it in each cycle, before the runs move. */
void experiments_advance(void);

/* Fails if a `set` of this option could change the run's answer. */
int experiment_check_change(const struct run *run, const struct option *option, struct err *e);
