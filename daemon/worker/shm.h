/*
 * shm.h - finds and deletes the files that a process tree leaves in /dev/shm, where nothing else cleans up.
 *
 * A file belongs to the tree if it is this user's, was created after the tree, and either one of the tree's processes
 * was seen with it open for writing, or its name has the pid of one, as torch's names do.
 */
#pragma once

#include "common/proctree.h"
#include "common/strv.h"

struct shm_watch {
	struct timespec began;
	int notes;            /* the lock file of the tree's temporary folder (see tmp_gc.h) */
	struct strv prefixes; /* of torch's names, one for each process that was seen */
	struct strv claimed;
};

/* Returns "/dev/shm", or its stand-in under the sysroot if there is one. */
const char *shm_folder(void);

void shm_watch_begin(struct shm_watch *watch, int notes);
void shm_watch_drop(struct shm_watch *watch);
void shm_watch_add_process(struct shm_watch *watch, pid_t pid);

/* Whether any file has been created or deleted there since the watch began. */
bool shm_has_changed(const struct shm_watch *watch);

/* Writes a note for each file that is newly found to belong to the tree, whose processes are now `living`. */
void shm_scan(struct shm_watch *watch, const struct process_list *living);

/* Deletes the file that this note names, unless it has been replaced or is in use. Other notes are ignored. */
void shm_remove_noted(const char *note);
