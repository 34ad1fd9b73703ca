/* idlist.h - reads lists of test ids, plain or CSV, as people, spreadsheets and pytest --collect-only write them. */
#pragma once

#include "common/json.h"

/* It ends an entry of Intel's Triton that has a regex for the parameters. */
#define IDLIST_REGEXP_END "\"]@regexp"

/*
 * Appends { node, reason, line, lines } for each entry of `text`, which is UTF-8 with \n line ends. The reason comes
 * from a reason column or a trailing comment, and `lines` is absent for a row of one line. *delimiter is that of a
 * table with several columns, or 0. `name` is the file's, for errors.
 */
int idlist_parse(const char *text, const char *name, cJSON *entries, char *delimiter, struct err *e);

/* Whether a plain list can hold the id only in double quotes, which a comment must then follow. */
bool idlist_needs_quotes(const char *id);

/* Appends a cell of CSV in double quotes. */
void idlist_add_quoted(struct buf *out, const char *text);

/* Appends a line of a plain list, with the id in double quotes if it needs them. `reason` may be NULL. */
void idlist_add_line(struct buf *out, const char *id, const char *reason);

/* Reads the tests that --from-file names, as { node, line }. The file may be any skip list that has whole ids. */
int idlist_read(const char *path, cJSON *entries, struct err *e);
