/* gtest_state.h - what the gate can learn from GoogleTest inside the program, where its event stream leaves things out.
 */
#pragma once

#include <stddef.h>

#pragma GCC visibility push(hidden)

/* The address of a symbol that is exported, or is in the symbol table of the file that has the code at `near`. NULL
 * if that file is stripped. */
void *inside_find(const void *near, const char *name);

/* The TestPartResult::Type of the assertion whose event this thread is writing, or -1 if it cannot be told. */
int inside_part_type(const char *event, size_t length);

#pragma GCC visibility pop
