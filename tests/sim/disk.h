/* disk.h - the state of the disks, and what goes wrong with them. It defines fs_free_space. */
#pragma once

#include <stdbool.h>

enum disk_trouble {
	DISK_FULL,
	SCRATCH_FULL, /* The tests' disk is full, but the store's is not. */
	BRIEF_LOCK,   /* Another program holds the store's write lock. */
	LONG_LOCK,    /* The same, for so long that the daemon may give up. */
	HUNG_MOUNT,
	DISK_TROUBLE_COUNT,
};

void disk_begin_trouble(enum disk_trouble trouble, double seconds);
void disk_end_trouble(enum disk_trouble trouble);
bool disk_has(enum disk_trouble trouble);

/* Whether that trouble was present at any moment from `time` until now. */
bool disk_had(enum disk_trouble trouble, double time);

/* Whether, at any moment from `time` until now, the daemon had a reason to treat its store as unusable. */
bool disk_had_outage(double time);

/* Whether anything may have held up the daemon's commits, and with them its orders, from `time` until now. */
bool disk_had_delay(double time);

/* Numbers the unbroken periods in which the tests' disk is full. Returns the present one, or 0 if there is room. */
int disk_scratch_full_period(void);
