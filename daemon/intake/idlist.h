/* idlist.h - reads lists of test ids, plain or CSV, as people, spreadsheets and pytest --collect-only write them. */
#pragma once

#include "common/json.h"

/*
 * Appends { node, reason, line } for each entry of `text`, which is UTF-8 with \n line ends. The reason comes from a
 * reason column or a trailing comment. `name` is the file's, for errors.
 */
int idlist_parse(const char *text, const char *name, cJSON *entries, struct err *e);
int idlist_read(const char *path, cJSON *entries, struct err *e);
