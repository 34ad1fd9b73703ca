/* versions.h - the file of --versions: one label a line, the oldest first. */
#pragma once

#include "daemon/model/revision.h"

/* Gives at least two labels, all different. It reads the file, so it must not run on the loop. */
int versions_read(const char *path, struct revisions *versions, struct err *e);

/* The same for decoded text. `name` is the file's, for errors. The caller drops `versions` even after a failure. */
int versions_parse(const char *text, const char *name, struct revisions *versions, struct err *e);
