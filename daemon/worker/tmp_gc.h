/*
 * tmp_gc.h - folders that are deleted once nobody uses them, whoever dies and whenever.
 *
 * Beside each such folder lies NAME.lock. Its users hold that file's lock, through copies of one descriptor, and note
 * in it what the sweep should know. Only a folder whose lock is free is swept.
 */
#pragma once

#include <sys/types.h>

/* Makes the folder, whose parent must exist. Returns its lock, or -1 with errno set; to EEXIST if the name is taken. */
int tmp_gc_create(const char *folder);

/* A stored failure names this file, by its path within the folder, so it stays if there is room. */
void tmp_gc_note_cited(int lock, const char *path);

/* A file in /dev/shm that goes with the folder. */
void tmp_gc_note_shared(int lock, const char *name, ino_t inode);

/* Sweeps the folders in `parent`. It can take long, and may run on any thread. */
void tmp_gc_sweep(const char *parent);
