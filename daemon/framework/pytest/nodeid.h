/* nodeid.h - the parts of a test's id, such as test/test_a.py::Class::test_x[1]. The caller frees each `char *`. */
#pragma once

#include "common/err.h"

/* The part that names the file, without the label that a suite such as test_a.py[gloo] has. */
char *nodeid_file(const char *nodeid);

/* The innermost class, or "" if there is none. */
char *nodeid_class(const char *nodeid);

/* The function with its parameters. */
const char *nodeid_name(const char *nodeid);

/*
 * Spells a path or id from a user as campaigns do: relative to `dir`, which is itself ".". An absolute path from
 * another machine is matched by its tail. Returns NULL for one that is outside `dir`.
 */
char *nodeid_relative(const char *dir, const char *given, struct err *e);

/*
 * pytest spells ids from its rootdir, which may be above `dir`. If the id begins with the last folders of `dir`, and
 * the rest names a file there, returns that rest. Otherwise returns NULL.
 */
const char *nodeid_from_above(const char *dir, const char *nodeid);

/* Whether `prefix` is the test itself, or its function, class, suite, file or folder. */
bool nodeid_is_under(const char *nodeid, const char *prefix);
