/* textfile.h - text files as editors and spreadsheets save them. */
#pragma once

#include "common/err.h"
#include "common/json.h"

/* Turns UTF-8, UTF-16 or Windows-1252, with or without a BOM, into UTF-8 with \n line ends. `name` is for errors. */
int text_decode(struct buf *text, const char *name, struct err *e);

int textfile_read(const char *path, size_t limit, struct buf *text, struct err *e);

/* Cuts the next line off *rest, in place. NULL at the end. */
char *text_next_line(char **rest);
