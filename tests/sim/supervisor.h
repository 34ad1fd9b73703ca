/* supervisor.h - resumes whatever has paused or halted, and stops the daemon once everything has ended. */
#pragma once

#include <stdbool.h>

/*
 * `patience` is how long the campaigns may go without a verdict. With `suspends`, an idle host sleeps through long
 * closed periods instead of living through them.
 */
void supervisor_begin(double patience, bool suspends);
bool supervisor_is_done(void);
