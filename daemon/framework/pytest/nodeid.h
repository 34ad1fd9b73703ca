/* nodeid.h - paths and node ids as users give them, and as campaigns spell them. Results are the caller's to free. */
#pragma once

#include "common/err.h"

/* The part that names the file. */
char *nodeid_file(const char *nodeid);

/* The innermost class, or ""; and the function with its parameters. */
char *nodeid_class(const char *nodeid);
const char *nodeid_name(const char *nodeid);

/* Relative to `dir`: "." for the folder itself. An absolute path from another machine is matched by its tail. */
char *nodeid_relative(const char *dir, const char *given, struct err *e);

/* Whether `prefix` is the node itself, or its function, class, file or folder. */
bool nodeid_is_under(const char *nodeid, const char *prefix);
