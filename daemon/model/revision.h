/* revision.h - what a search for culprits can build: a commit, or a label of --versions. */
#pragma once

#include "proto/codec.h"

struct revision {
	char *id;               /* A commit's full hash, or the label. */
	char *subject, *author; /* These are printable UTF-8 on one line, and NULL for a label. */
	struct strv parents;    /* Only a merge has these. */
};

/* They are in order, the oldest first. */
struct revisions {
	struct revision *items;
	size_t count;
};

extern const struct field REVISION_FIELDS[];
void revisions_drop(struct revisions *revisions);

/* The position of the revision with this id, or -1. */
long revisions_find(const struct revisions *revisions, const char *id);
