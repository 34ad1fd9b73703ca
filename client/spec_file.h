/*
 * spec_file.h - a campaign's options as a file that can be committed in the project and used in any clone of it.
 *
 * The daemon knows only absolute paths. In the file, paths are relative to the file's own folder, and the project's
 * folder is written ${dir} inside other text, such as a variable's value.
 */
#pragma once

#include "client/args.h"

/* Puts the options of the file at `path` under call->params. Relative paths in it are taken from `folder`. */
int spec_file_apply(struct invocation *call, const char *path, const char *folder, struct err *e);

/* `campaign spec`. */
int action_spec(struct invocation *call, struct err *e);
