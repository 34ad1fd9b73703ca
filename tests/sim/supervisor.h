/* supervisor.h - resumes whatever has paused or halted, and stops the daemon once everything has ended. */
#pragma once

#include <stdbool.h>

/*
 * The seed fails if no test gets a verdict for `timeout` seconds while something is unfinished. With `suspends`, an
 * idle host sleeps until shortly before the next window, which saves simulating the wait.
 */
void supervisor_begin(double timeout, bool suspends);
bool supervisor_is_done(void);
