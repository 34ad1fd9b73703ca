/* scenario.h - one seed, from an empty machine to the daemon's last stop. Each needs a process of its own. */
#pragma once

#include <stdbool.h>

struct scenario {
	long seed;
	bool is_year;            /* of a series */
	bool only_hives;         /* of flapping GPUs */
	const char *folder;      /* empty, and the scenario's to fill */
	const char *library;     /* the daemon */
	const char *suite_sizes; /* a file of them gives the long campaign, and NULL a small random world */
	long gpu_percent;        /* of its tests' time; with it, the campaign shares the GPU and has no windows */
	long failing_percent;    /* of its tests, all in one way */
};

/* Returns only if every invariant held. */
void scenario_play(const struct scenario *scenario);
