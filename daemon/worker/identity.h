/*
 * identity.h - the cheap check that the interpreter and the code under test are what they were.
 *
 * The list, which the probe writes, has NUL-terminated entries "MTIME_NS SIZE PATH", with -1 -1 for a file that did
 * not exist. Empty entries are passed over, and so are those that begin with "=", which the probe keeps for itself.
 * A difference only asks for a new probe, which decides.
 */
#pragma once

#include "common/buf.h"
#include "common/strv.h"
#include "daemon/worker/rewrites.h"

/* A list that cannot be read is one that never holds. */
void identity_read(const char *list_path, struct buf *list);

/* The changes that count. */
struct identity_filter {
	struct rewrites *rewrites; /* These files do not. */
	const char *folder;        /* Unless it is NULL, only the files in it do. */
	bool allows_new;           /* A file that did not exist may appear. */
};

bool identity_holds(const struct buf *list, const struct identity_filter *filter);
void identity_paths(const struct buf *list, struct strv *paths);

/* Replaces the list with one of these files as they are now. */
void identity_take(const struct strv *paths, struct buf *list);
