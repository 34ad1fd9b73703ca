/* clock.h - the only place that reads a clock. Both are in seconds. */
#pragma once

double wall_now(void);

/* Stands still during a suspend, and ignores steps of the wall clock. */
double mono_now(void);
