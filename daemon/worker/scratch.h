/*
 * scratch.h - a slot's compile caches, and a temporary folder for each of its processes.
 *
 * A killed build leaves lock files on which later tests would hang. So the caches come in generations, and after a kill
 * a new, empty one begins. Each process reaches its caches through a symbolic link of its own, so that a spare can be
 * moved to the current generation although its environment is fixed. tmp_gc.h deletes what is no longer used.
 */
#pragma once

#include <uv.h>

#include "daemon/worker/shm.h"
#include "proto/order.h"

struct generation {
	long number;
	int lock; /* -1 if it has not been made */
};

struct scratch {
	const struct setup *setup;
	struct generation current;
	long generations;
};

/* The folders of one process. */
struct scratch_share {
	struct scratch *scratch;
	char *temporary, *link;
	int temporary_lock;
	struct generation generation;
	int first_generation_lock; /* A spare may have resolved paths in the generation that it started with. */
	bool is_cited;
	struct shm_watch shm;
};

extern const char *const CACHE_VARIABLES[];

/* Creates the folders that hold all temporary folders and all caches. */
int scratch_prepare(const struct scratch *scratch, struct err *e);

/* Later processes get empty caches. */
void scratch_abandon_caches(struct scratch *scratch);

/* Makes a process's folders, and points `env` at them. With `is_apart`, no other process shares its caches. */
struct scratch_share *scratch_share(struct scratch *scratch, long process, bool is_apart, struct strv *env);

/* Points its link at the current generation. */
void scratch_attach(struct scratch_share *share);

/* Protects from deletion the cached files that this text of a failure mentions. */
void scratch_keep_cited(struct scratch_share *share, const char *text);

/* Frees it, and leaves its files to the next sweep. */
void scratch_release(struct scratch_share *share);

/* Deletes, on a thread, the folders that no process of any worker uses. `done` may be NULL. */
void scratch_sweep(const struct scratch *scratch, uv_loop_t *loop, void (*done)(void *owner), void *owner);

/* The same as the worker exits on a cluster, where no daemon cleans up after it. It blocks. */
void scratch_leave(struct scratch *scratch);

/* Whether a failure with this text may be due to a lack of space, on a disk or in /dev/shm. */
bool scratch_is_full(const struct scratch *scratch, const char *failure_text);
