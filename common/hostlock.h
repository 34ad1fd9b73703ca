/*
 * hostlock.h - named locks among all users of a host, which die with their process and pass to no child.
 *
 * Each is a range of POSIX locks on a folder itself, so there is no file that another user could own, replace or
 * remove. A folder takes only read locks: whoever wants one alone joins it, and leaves again if it then has another
 * holder. The length of the range carries a tag. Closing any descriptor of the folder drops all of a process's locks.
 */
#pragma once

#include "common/err.h"

struct lock_holder {
	bool exists;
	uint32_t tag;
	long pid; /* 0 if it is in another pid namespace */
	long uid; /* -1 if /proc does not show it */
};

/* Returns 1 if the folder is not the one that was open: no lock is held then. Unless one is open, all locks are free.
 */
int hostlock_open(const char *folder, struct err *e);
void hostlock_close(void);

/* One of its holders other than this process. */
struct lock_holder hostlock_holder(const char *name);
void hostlock_join(const char *name, uint32_t tag);
void hostlock_leave(const char *name);
