#include "common/clock.h"

#include <time.h>

static double read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double wall_now(void)
{
	return read_clock(CLOCK_REALTIME);
}

double mono_now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}
