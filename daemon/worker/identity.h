/*
 * identity.h - a cheap check, by time and size, that the interpreter and the code under test have not changed.
 *
 * The probe writes the list. Its NUL-terminated entries are "MTIME_NS SIZE PATH", with -1 -1 for a missing file. Empty
 * entries are skipped, and so are those that begin with "=", which are the probe's own. A difference only leads to a
 * new probe, which decides whether anything has really changed.
 */
#pragma once

#include "common/buf.h"
#include "common/strv.h"

/* The run's notes have the path of its identity list, with this added. */
#define REWRITES_SUFFIX "-rewritten"

/*
 * The files that a run's own tests have rewritten, which no longer count as code under test.
 *
 * Before a test process changes a file, it appends the NUL-terminated path to a file of notes. A renamed folder stands
 * for all that was in it. The workers on the daemon's host share the run's notes, and the probe reads them too. A
 * worker on a cluster has notes of its own, and forwards them to the daemon.
 */
struct rewrites {
	char *path;
	long bytes_read;
	struct strv files; /* sorted */
};

void rewrites_drop(struct rewrites *rewrites);

/* Reads the notes that have been added since the last call. Unless it is NULL, `new_paths` gets them too. */
void rewrites_update(struct rewrites *rewrites, struct strv *new_paths);
bool rewrites_include(const struct rewrites *rewrites, const char *file);
void rewrites_note(const char *notes_path, const char *file);

/* If the file cannot be read, identity_holds is false for the resulting list. */
void identity_read(const char *list_path, struct buf *list);

struct identity_filter {
	struct rewrites *rewrites; /* Changes to these files are ignored. */
	const char *folder;        /* If it is set, files outside it are ignored. */
	bool allows_new;           /* A file that did not exist may appear. */
};

bool identity_holds(const struct buf *list, const struct identity_filter *filter);
void identity_paths(const struct buf *list, struct strv *paths);

/* Replaces the list with one of these files as they are now. */
void identity_take(const struct strv *paths, struct buf *list);
