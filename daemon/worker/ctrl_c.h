/*
 * ctrl_c.h - ends a test process as a person at a terminal would, so that its fixtures can tear down.
 *
 * The process has been told to stop. If it is in a test, its process group gets SIGINT. A process that then says that
 * it is tearing down has until the deadline. One that stays silent is stuck in native code or ignores the signal, so
 * its tree gets TERM and KILL after a few seconds.
 */
#pragma once

#include "daemon/worker/tree.h"

struct ctrl_c {
	enum { CTRL_C_UNUSED, CTRL_C_SIGNAL_DUE, CTRL_C_SIGNALLED, CTRL_C_TERMINATED, CTRL_C_KILLED } stage;
	bool is_tearing_down;
	double next_stage_at, kill_at; /* monotonic */
};

/* A process that `is_idle` is about to obey the order to stop, and a signal would only break its teardown. */
void ctrl_c_begin(struct ctrl_c *ctrl_c, bool is_idle);

/* Brings the deadline forward to this many seconds from now, unless it is nearer already. */
void ctrl_c_hurry(struct ctrl_c *ctrl_c, double seconds);

/* Sends the signals that are due. Returns the seconds until the next call, or INFINITY. */
double ctrl_c_step(struct ctrl_c *ctrl_c, struct tree *tree);
