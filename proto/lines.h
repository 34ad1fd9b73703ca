/* lines.h - splits a stream of bytes into lines. A zeroed one is empty. */
#pragma once

#include "common/buf.h"

struct lines {
	struct buf data;
	size_t start, scanned; /* where the next line begins, and how far it has been searched for its end */
};

void lines_feed(struct lines *lines, const char *bytes, size_t length);

/* The next whole line without its newline, valid until the next call; or NULL. `length` may be NULL. */
char *lines_next(struct lines *lines, size_t *length);

/* How much is buffered and not yet returned. */
size_t lines_pending(const struct lines *lines);
void lines_drop(struct lines *lines);
