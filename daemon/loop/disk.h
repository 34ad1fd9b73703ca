/* disk.h - measures free disk space on another thread, so that a hung mount cannot block the loop. */
#pragma once

struct free_space {
	double bytes, capacity;
	double measured_at; /* monotonic; -INFINITY before the first answer */
};

/* Returns the latest measurement. If that is older than `since`, a new one starts, and a cycle follows its end. */
struct free_space disk_free_space(const char *folder, double since);
void disks_close(void);
