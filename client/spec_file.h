/*
 * spec_file.h - a campaign's options as a file that can be committed in the project and used in any clone of it.
 *
 * That file is the one of --spec, or else the project's campaign.yaml. Only the client reads it, and the daemon gets
 * its options like any others, with the lines that they came from.
 */
#pragma once

#include "client/args.h"

/* Adds the file's options to those of the call, if its command reads one and there is one. */
int spec_file_apply(struct invocation *call, const char *cwd, struct err *e);

/* Some values can only be checked by the daemon. If the error is about one from the file, this adds its FILE:LINE. */
void spec_file_locate_error(const struct invocation *call, struct err *e);

/* The names of the profiles in the campaign.yaml for this folder. There are none if it cannot be read. */
struct strv spec_file_profiles(const char *dir);

/* spec_portable.c: rewrites the absolute paths in the options of `campaign spec` to suit the file that `out` writes to.
 */
void spec_file_make_portable(cJSON *spec, FILE *out);
