/* vfs.h - keeps SQLite's files in memory, with the locks and the shared memory that its write-ahead log needs. */
#pragma once

#include <stdbool.h>

/* Makes this SQLite's default file system. `at_sync` is called before and after each sync, and may crash the daemon. */
void vfs_register(void (*at_sync)(bool is_done));

/* Returns a number that grows whenever a transaction that wrote something ends. */
long vfs_commit_count(void);

bool vfs_is_write_locked(void);

/* Drops all locks, as the end of the daemon's process does. With `loses_power`, it also undoes every unsynced write. */
void vfs_reset(bool loses_power);
