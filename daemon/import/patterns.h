/* patterns.h - the set of regular expressions with which a reader recognises the lines of a log. */
#pragma once

#include "common/mem.h"

struct patterns;

struct patterns *patterns_compile(const char *const *sources, size_t count);
void patterns_drop(struct patterns **patterns);

/* Searches `line` for the pattern that has this index. */
bool matches(struct patterns *patterns, size_t index, const char *line);

/* A group of the latest match, or NULL if it took no part. The text is valid until any of the patterns matches again.
 */
const char *match_group(const struct patterns *patterns, unsigned group);

/* The same as a number, or 0. */
long match_number(const struct patterns *patterns, unsigned group);
