/* vfs.h - SQLite's files in memory, with the locks and the shared memory that its write-ahead log needs. */
#pragma once

#include <stdbool.h>

/* Makes it SQLite's default. `at_sync` is called before and after each sync, and need not return. */
void vfs_register(void (*at_sync)(bool is_done));

/* Changes whenever a transaction that wrote something ends. */
long vfs_commit_count(void);

bool vfs_is_write_locked(void);

/* Every connection is gone, closed or not. With `loses_power`, so is all that was not synced. */
void vfs_reset(bool loses_power);
