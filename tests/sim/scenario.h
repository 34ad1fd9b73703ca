/*
 * scenario.h - plays one seed, from an empty machine to the daemon's last stop. Each seed needs a process of its own.
 */
#pragma once

#include <stdbool.h>

struct scenario {
	long seed;
	bool is_year;            /* Play a year of a nightly series. */
	bool only_hives;         /* Play only hives that reset by themselves. */
	bool only_widths;        /* Play only worlds whose tests have several widths. */
	bool is_packing;         /* Measure how well a campaign of several widths fills the GPUs. */
	const char *folder;      /* An empty folder that the seed may fill. */
	const char *library;     /* The path of the daemon as a shared object. */
	const char *suite_sizes; /* If not NULL, play the long campaign with the sizes in this file. */
	const char *stage_sizes; /* If not NULL, play PyTorch's distributed stage with the sizes in this file. */
	long gpu_percent;        /* If not 0, its tests share a GPU, and need it for this much of their time. */
	long failing_percent;    /* This share of its tests fail, all with one message. */
};

/* Returns only if every invariant held. */
void scenario_play(const struct scenario *scenario);
