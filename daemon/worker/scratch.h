/*
 * scratch.h - a slot's compile caches, and each process's temporary folder.
 *
 * A killed build leaves lock files on which later tests hang, so the caches come in generations, and a kill starts a
 * new one. Each process reaches them through a link of its own, which lets a spare move on to the current generation
 * although its environment is already fixed. Folders and generations are litter (litter.h) once nobody uses them.
 */
#pragma once

#include <uv.h>

#include "common/err.h"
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

/* What one process has of it. */
struct scratch_share {
	char *temporary, *link;
	int temporary_lock;
	struct generation generation;
	int first_generation_lock; /* a spare may have resolved paths in the one that it started with */
	bool is_cited;
	struct shm_watch shm;
};

extern const char *const CACHE_VARIABLES[];

void scratch_init(struct scratch *scratch, const struct setup *setup);
int scratch_prepare(const struct scratch *scratch, struct err *e);

/* Later processes get empty caches. */
void scratch_abandon_caches(struct scratch *scratch);

/* Sets the variables in `env` that lead there. `is_apart` gives it caches that no other process has. */
struct scratch_share *scratch_share(struct scratch *scratch, long process, bool is_apart, struct strv *env);

/* Points its link at the current generation. */
void scratch_attach(struct scratch *scratch, struct scratch_share *share);

/* Keeps the cached files that this text of a failure names. */
void scratch_keep_cited(const struct scratch *scratch, struct scratch_share *share, const char *text);

/* Notes which files in /dev/shm are of these processes, or of those seen before. */
void scratch_claim_shared(struct scratch_share *share, const struct process_list *living);

/* Frees it, and leaves its files to the next sweep. */
void scratch_release(struct scratch_share *share);

/* Deletes, off the loop, what no process of any worker uses. `done` may be NULL. */
void scratch_sweep(const struct scratch *scratch, uv_loop_t *loop, void (*done)(void *owner), void *owner);

/* For a worker on a cluster's host, where no daemon cleans up after it. It blocks. */
void scratch_leave(struct scratch *scratch);

/* Whether a failure that said this is the fault of a disk, or of /dev/shm. */
bool scratch_is_full(const struct scratch *scratch, const char *last_words);
