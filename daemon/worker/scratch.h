/*
 * scratch.h - a slot's temporary folder and compile caches.
 *
 * A killed build leaves lock files on which later tests hang, so the caches come in generations, and a kill starts a
 * new one. Each process reaches them through a link of its own, which lets a spare move on to the current generation
 * although its environment is already fixed.
 */
#pragma once

#include "common/err.h"
#include "common/strv.h"

struct scratch {
	char *temporary, *caches, *name;
	struct strv variables; /* those of CACHE_VARIABLES, and TMPDIR, that are ours to set */
	long generation;
};

extern const char *const CACHE_VARIABLES[];

int scratch_prepare(const struct scratch *scratch, struct err *e);
void scratch_add_variables(const struct scratch *scratch, long process, struct strv *env);

/* Points a process's link at the current generation. */
void scratch_attach(const struct scratch *scratch, long process);

/* Whether a failure that said this is the disk's fault. */
bool scratch_is_full(const struct scratch *scratch, const char *last_words);
void scratch_drop(struct scratch *scratch);

/* Less room than this counts as a full disk. */
enum { DISK_FULL_BYTES = 256 << 10 };
