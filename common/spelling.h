/* spelling.h - finding a text however Python, JSON, XML, Markdown, CSV, a URL or a shell has escaped it. */
#pragma once

#include "common/buf.h"

/* A text's longest run of ASCII letters and digits. No escaping changes it, so a search can start there. */
struct anchor {
	size_t at, length;
};
struct anchor spelling_anchor(const char *wanted);

void spellings_replace(const char *wanted, struct buf *text, const char *replacement);
