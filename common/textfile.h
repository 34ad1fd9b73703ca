/* textfile.h - text files as editors and spreadsheets save them. */
#pragma once

#include "common/json.h"

/* Converts UTF-8, UTF-16, UTF-32 or Windows-1252 to UTF-8 with \n line ends. `name` is the file's, for errors. */
int text_decode(struct buf *text, const char *name, struct err *e);

/* The encoding from which text_decode converts these bytes, by iconv's name and with its byte order. NULL for UTF-8. */
const char *text_encoding(const struct buf *bytes);

/* Returns false, and leaves the text as it is, unless all of it can be converted. */
bool text_convert(struct buf *text, const char *from_encoding, const char *to_encoding);

int textfile_read(const char *path, size_t limit, struct buf *text, struct err *e);

/* Cuts the next line off *rest, in place, and returns it. Returns NULL at the end. */
char *text_next_line(char **rest);
