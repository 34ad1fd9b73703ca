/* disk.h - free space, measured off the loop: a mount that hangs holds one thread, and nothing else. */
#pragma once

struct free_space {
	double bytes, capacity;
	double measured_at; /* monotonic; -INFINITY before the first answer */
};

/* The latest figure for the folder. If that is from before `since`, another is taken, and a cycle follows it. */
struct free_space disk_free_space(const char *folder, double since);
void disks_close(void);
