/* feed.h - a file of lines that goes into the store: a piece is read off the loop, and stored in the next cycle. */
#pragma once

#include "common/err.h"

struct feed_handlers {
	int (*line)(void *owner, const char *line, struct err *e);
	void (*ended)(void *owner, const struct err *failure); /* NULL if every line was taken */
};

void feed_start(const char *path, const struct feed_handlers *handlers, void *owner);
