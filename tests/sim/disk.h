/* disk.h - the state of the disks, and what goes wrong with them. It defines fs_free_space. */
#pragma once

#include <stdbool.h>

enum disk_trouble {
	DISK_FULL,
	SCRATCH_FULL, /* the tests' disk, but not the store's */
	BRIEF_LOCK,   /* another program holds the store's write lock */
	LONG_LOCK,    /* for so long that the daemon may give up */
	HUNG_MOUNT,
	DISK_TROUBLE_COUNT,
};

void disk_begin_trouble(enum disk_trouble trouble, double seconds);
void disk_end_trouble(enum disk_trouble trouble);
bool disk_has(enum disk_trouble trouble);

/* Whether it has had that trouble at any moment from `time` on. */
bool disk_had(enum disk_trouble trouble, double time);

/* Whether the daemon has had a reason since then to give its store up for a while. */
bool disk_had_outage(double time);
