/* gtest_filter.h - the ids of GoogleTest's tests, and the --gtest_filter that selects them. */
#pragma once

#include "common/buf.h"
#include "common/index.h"

/* Returns the id of a suite's next test, which the caller frees. `seen` counts the suite's names so far. */
char *gtest_id(struct string_index *seen, const char *suite, const char *name);

/* Returns the length of a name without the "#2" that gtest_id() may have added. */
size_t filter_name_length(const char *name, size_t length);

void filter_add_name(struct buf *filter, const char *name, size_t length);

/* Writes a filter for the leading lines of `ids` that begin with `prefix`. Returns how many of them fitted. */
long filter_for(struct buf *filter, const char *ids, const char *prefix);
