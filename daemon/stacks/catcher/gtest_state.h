/* gtest_state.h - reads from GoogleTest's memory, inside the test program, what its event stream leaves out. */
#pragma once

#include <stddef.h>

#pragma GCC visibility push(hidden)

/* Finds an exported symbol, or else one in the file that has the code at `near`. NULL if that file is stripped. */
void *gtest_find_symbol(const void *near, const char *name);

/* The TestPartResult::Type of the assertion whose event this thread is writing, or -1 if it cannot be told. */
int gtest_part_type(const char *event, size_t length);

#pragma GCC visibility pop
