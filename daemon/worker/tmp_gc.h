/*
 * tmp_gc.h - temporary folders that are deleted once nobody uses them, even if their users have crashed.
 *
 * Beside each such folder lies NAME.lock. The folder's users hold a lock on that file, through copies of one
 * descriptor, and append notes for the sweep to it. A sweep deletes only folders whose lock is free.
 */
#pragma once

/* Makes the folder, whose parent must exist. Returns its lock, or -1 with errno set; to EEXIST if the name is taken. */
int tmp_gc_create(const char *folder);

/* Notes that a failure mentions this path within the folder, so that the sweep keeps the file if space allows. */
void tmp_gc_note_cited(int lock, const char *path);

/* Sweeps the folders in `parent`. It can take long, and may run on any thread. */
void tmp_gc_sweep(const char *parent);
