/*
 * export_set.h - finds the exports among the files of an import, and checks that they belong together.
 *
 * Several exports must be different shards of one division, of the same code. That is decided from their first lines,
 * before anything is stored.
 */
#pragma once

#include "common/json.h"

struct export_set {
	struct strv files; /* In the order of their shards. There are none if the import is of logs and reports. */
	int *shards;       /* The index of each, if they are shards. */
	size_t shard_count;
	struct strv warnings;
};

/* A folder among the `paths` stands for the exports of shards under it, if it has any. */
int export_set_find(struct export_set *set, const struct strv *paths, struct err *e);
void export_set_drop(struct export_set *set);
