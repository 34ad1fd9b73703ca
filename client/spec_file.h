/*
 * spec_file.h - a campaign's options as a file that can be committed in the project and used in any clone of it.
 *
 * The daemon knows only absolute paths. In the file, paths are relative to the file's own folder, and the project's
 * folder is written ${dir} inside other text, such as a variable's value.
 */
#pragma once

#include "client/args.h"

/* Adds the options of the --spec file, if one was given, to call->params. */
int spec_file_apply(struct invocation *call, const char *cwd, struct err *e);

/* Rewrites the absolute paths in the options of `campaign spec` to suit the file that `out` writes to. */
void spec_file_make_portable(cJSON *spec, FILE *out);
