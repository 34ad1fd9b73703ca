/*
 * shm.h - what a process tree leaves in /dev/shm, which no exit cleans.
 *
 * A file is the tree's if it is this user's, was made in the tree's time, and either one of its processes was seen to
 * have it open for writing, or it bears one's pid as torch's do.
 */
#pragma once

#include "common/proctree.h"
#include "common/strv.h"

struct shm_watch {
	struct timespec began;
	struct strv prefixes; /* of torch's names, one for each process that was seen */
	struct strv claimed;
};

typedef void shm_claim(void *owner, const char *name, ino_t inode);

/* The one under the sysroot, if that has one. */
const char *shm_folder(void);

void shm_watch_begin(struct shm_watch *watch);
void shm_watch_drop(struct shm_watch *watch);
void shm_watch_add_process(struct shm_watch *watch, pid_t pid);

/* Whether anything has come or gone there since the watch began. */
bool shm_is_stirred(const struct shm_watch *watch);

/* Calls `claim` once for each file that is newly known to be the tree's. */
void shm_look(struct shm_watch *watch, const struct process_list *living, shm_claim *claim, void *owner);

/* Deletes it, if it is still that file and nobody has it open or mapped. */
void shm_remove(const char *name, ino_t inode);
