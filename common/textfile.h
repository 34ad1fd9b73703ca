/* textfile.h - text files as editors and spreadsheets save them. */
#pragma once

#include "common/err.h"
#include "common/json.h"

enum { TEXT_FILE_LIMIT = 256 << 20 };

/* Turns UTF-8, UTF-16 or Windows-1252, with or without a BOM, into UTF-8 with \n line ends. `name` is for errors. */
int text_decode(struct buf *text, const char *name, struct err *e);

int textfile_read(const char *path, struct buf *text, struct err *e);

/* Cuts the next line off *rest, in place. NULL at the end. */
char *text_next_line(char **rest);

/* A file's text as one JSON object. An error names the line. */
cJSON *json_parse_file(const char *text, const char *name, struct err *e);
