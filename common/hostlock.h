/*
 * hostlock.h - named locks among all users of a host. A lock ends with its process, and no child inherits it.
 *
 * Each is a POSIX lock on a byte range of a folder, so there is no file that another user could own, replace or remove.
 * A folder allows only read locks. To get a lock for itself, a process therefore joins it, and leaves again if it finds
 * another holder. The length of the range carries a number, the tag. Beware that closing any descriptor of the folder
 * drops all of a process's locks.
 */
#pragma once

#include "common/err.h"

struct lock_holder {
	bool exists;
	uint32_t tag;
	long pid; /* 0 if it is in another pid namespace */
	long uid; /* -1 if /proc does not show it */
};

/*
 * Returns 0 if this folder was open already, and 1 if it was opened now, which drops all our locks. While no folder is
 * open, every lock appears to be free.
 */
int hostlock_open(const char *folder, struct err *e);
void hostlock_close(void);

/* Returns one of the lock's holders other than this process. */
struct lock_holder hostlock_holder(const char *name);
void hostlock_join(const char *name, uint32_t tag);
void hostlock_leave(const char *name);
