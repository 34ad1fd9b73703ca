/* gtest_filter.h - a --gtest_filter for many tests. GoogleTest copies it for each test, and tries each glob on all. */
#pragma once

#include "common/buf.h"

/* Appends the pattern for one name. */
void filter_add_name(struct buf *filter, const char *name, size_t length);

/* For the first of these ids, each with a newline, that begin with `prefix`. Returns how many it has. */
long filter_for(struct buf *filter, const char *ids, const char *prefix);
