/*
 * rewrites.h - the files that a run's own tests have rewritten, which are no longer code under test.
 *
 * Test processes append their NUL-terminated paths to a file of notes, before they change them. A folder that was
 * renamed stands for all that was in it. The workers of the daemon's host share the run's notes, and the probe reads
 * them. A worker on a cluster has notes of its own, and passes them on to the daemon.
 */
#pragma once

#include "common/strv.h"

/* The run's notes have the path of its identity list, with this added. */
#define REWRITES_SUFFIX "-rewritten"

struct rewrites {
	char *path;
	long bytes_read;
	struct strv files; /* sorted */
};

void rewrites_drop(struct rewrites *rewrites);

/* Reads the notes that have been added since the last call. Unless it is NULL, `news` gets their paths too. */
void rewrites_update(struct rewrites *rewrites, struct strv *news);
bool rewrites_include(const struct rewrites *rewrites, const char *file);
void rewrites_note(const char *notes_path, const char *file);
