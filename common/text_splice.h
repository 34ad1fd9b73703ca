/* text_splice.h - changes parts of a text file, and leaves every other byte as the user's editor saved it. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

/* `start` and `end` are offsets in the text that text_decode gives. `text` is UTF-8 with \n line ends. */
struct splice {
	size_t start, end;
	char *text;
};

/* Appends the changed file to `out`. New text gets the file's encoding and line ends. It sorts the splices. */
int text_splice(const struct buf *bytes, struct splice *splices, size_t count, struct buf *out, struct err *e);
