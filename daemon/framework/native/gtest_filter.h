/* gtest_filter.h - a --gtest_filter for many tests. GoogleTest copies it for each test, and tries each glob on all. */
#pragma once

#include "common/buf.h"
#include "common/index.h"

/* The id of a suite's next test. `seen` counts the names that the suite has had. The caller frees it. */
char *gtest_id(struct string_index *seen, const char *suite, const char *name);

/* The length of a name without the "#2" that an id may add to it. */
size_t filter_name_length(const char *name, size_t length);

/* Appends the pattern for one name. */
void filter_add_name(struct buf *filter, const char *name, size_t length);

/* For the first of these ids, each with a newline, that begin with `prefix`. Returns how many it has. */
long filter_for(struct buf *filter, const char *ids, const char *prefix);
