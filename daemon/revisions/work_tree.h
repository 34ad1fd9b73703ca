/*
 * work_tree.h - the folders in which revisions are built, under trees/ in the state folder.
 *
 * Each repository has one, which later searches reuse so that their builds are incremental. One search at a time holds
 * it, from its claim until it is no longer live. The claim is a file, so it outlasts the daemon.
 */
#pragma once

#include "daemon/store/store.h"

/* What a search builds from. */
struct tree_source {
	const char *repository; /* As in struct git_range. It is NULL for --versions, whose tree begins empty. */
	const char *dir;        /* The campaign's folder. */
};

/* The folder in which the build command runs. The caller frees it. */
char *work_tree_path(struct tree_source source);

/* A symbolic link to the tree, which lies outside it. The caller frees the path. */
char *work_tree_link(struct tree_source source);

/* It looks at the disk, so it must not run on the loop. Returns whether the link is there. */
bool work_tree_make_link(struct tree_source source);

/* Whether the path leads into the tree, even if it spells the state folder with its symbolic links resolved. */
bool work_tree_contains(struct tree_source source, const char *path);

/* Whether a search may still need its tree. */
typedef bool search_is_live(struct scope search);

/*
 * Call this before each build. It returns false, and the other search in *holder, while that has the tree. A search
 * that ends need not give it back.
 */
bool work_tree_claim(struct tree_source source, struct scope search, search_is_live *is_live, struct scope *holder);

/* This is for a search that has the tree, but needs nothing in it before its next claim. */
void work_tree_give_back(struct tree_source source, struct scope search);

/* No tree changes hands or is freed between these two calls, since the processes of a cancelled build end later. */
void work_tree_enter(struct tree_source source);
void work_tree_leave(struct tree_source source);

/*
 * Adds to `folders` the trees whose last search was of this campaign and is over, for the caller to delete off the
 * loop. Unless `is_dry_run`, they are first moved out of the way of new searches.
 */
void work_trees_release(long campaign, search_is_live *is_live, bool is_dry_run, struct strv *folders);
