/* export_file.h - goes through the records of an export without storing them. It blocks, so it is not for the loop. */
#pragma once

#include "common/json.h"

/* Returns 1 to go on, 0 to stop, or -1 with an error. */
typedef int record_visitor(void *context, const cJSON *record, struct err *e);

/* Whether it is a regular file that begins as an export does. */
bool export_file_is(const char *path);

/* The file is read piece by piece, so it may have any size. An error names the file and the line. */
int export_file_each(const char *path, record_visitor *visit, void *context, struct err *e);

/* The same for an export that is in memory. `name` is the file's, for errors. */
int export_text_each(const char *text, const char *name, record_visitor *visit, void *context, struct err *e);
