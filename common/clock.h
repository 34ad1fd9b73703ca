/* clock.h - the only place that reads a clock. Both are in seconds. */
#pragma once

double wall_now(void);

/* This clock stops while the machine is suspended, and does not jump when the wall clock is set. */
double mono_now(void);
