/* source_place.h - the file and line of a repository at which a test has failed. */
#pragma once

#include "common/mem.h"

struct source_place {
	char *file; /* It is relative to the repository's root, or NULL if no file of the repository is known. */
	long line;  /* It is 0 if unknown. */
};

/* Finds the root of the repository that holds `dir`. `workspace` is the job's folder, or NULL. The caller frees it. */
char *repository_root(const char *dir, const char *workspace);

/* `dir` is the campaign's folder, from which ids are spelled. `traceback` may be NULL. */
struct source_place source_place_of(const char *root, const char *dir, const char *nodeid, const char *traceback);

static inline void source_place_drop(struct source_place *place)
{
	free(place->file);
}
