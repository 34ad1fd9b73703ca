/* regex.h - Python-style patterns, searched anywhere in the text. A pattern belongs to one thread at a time. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

struct regex;

/* `what` names the option or line that the pattern came from, for the error. */
struct regex *regex_compile(const char *pattern, const char *what, struct err *e);

/* Compiles a pattern that is known to be valid. Returns NULL for NULL. */
struct regex *regex_of(const char *pattern);
void regex_drop(struct regex **regex);

bool regex_search(struct regex *regex, const char *text);

/* Compiles a valid pattern for a single search. */
bool regex_occurs(const char *pattern, const char *text);

/* A group of the last successful search in `text`, or NULL if it took no part. The caller frees it. */
char *regex_group(const struct regex *regex, const char *text, unsigned group);

/* The whole line of `text` that holds the first match, or NULL. The caller frees it. */
char *regex_matching_line(struct regex *regex, const char *text);

/* Replaces every match in `text` with the literal `replacement`. */
void regex_replace(struct regex *regex, struct buf *text, const char *replacement);

/* For code that tries many constant patterns, as on each line of a log. A zeroed one is ready for use. */
struct matcher {
	struct regex *compiled; /* Each pattern is compiled once, and is then recognised by its address. */
	char *groups[8];        /* Of the latest match, until the next. A group that took no part is NULL. */
};

bool matches(struct matcher *matcher, const char *pattern, const char *text);

/* A group of the latest match as a number, or 0. */
long match_number(const struct matcher *matcher, unsigned group);
void matcher_drop(struct matcher *matcher);
