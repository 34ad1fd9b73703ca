/* skip_pattern.h - the ways in which an entry of a skip list matches tests, and an index of many such patterns. */
#pragma once

#include "common/strv.h"

enum skip_syntax {
	SKIP_BY_ID,         /* A test, or its function, class, file or folder. */
	SKIP_BY_PREFIX,     /* Any beginning of an id, as pytest's --deselect takes it. */
	SKIP_BY_KEYWORDS,   /* An expression of pytest's -k. With a `scope`, it holds only in that file. */
	SKIP_BY_TITLE,      /* PyTorch's "test_x (__main__.Class)". */
	SKIP_BY_PARAMETERS, /* A regex for the start of the parameters of the function whose id is `scope`. */
	SKIP_SYNTAXES
};
extern const char *const SKIP_SYNTAX_NAMES[SKIP_SYNTAXES];

struct skip_pattern {
	enum skip_syntax syntax;
	char *text, *scope;
};

void skip_pattern_drop(struct skip_pattern *pattern);

/* The file or folder that holds all its tests, which need not exist; NULL if they may be anywhere. The caller frees it.
 */
char *skip_pattern_path(const struct skip_pattern *pattern);

/* Splits a title into the test's name and its class, which the caller frees. Returns false if it is malformed. */
bool skip_title_split(const char *title, char **name, char **class);

/* Returns the name that a test had before PyTorch added a device and a dtype to it. The caller frees it. */
char *skip_generic_name(const char *name);

/* It finds a test's patterns without trying each. It belongs to one thread at a time. */
struct skip_index;

struct skip_index *skip_index_new(void);

/* Copies the pattern. Positions count from 0, in the order of adding. */
void skip_index_add(struct skip_index *index, const struct skip_pattern *pattern);

/* Returns how many patterns match the test. *positions has them in ascending order, until the next call. */
size_t skip_index_find(struct skip_index *index, const char *nodeid, const size_t **positions);
void skip_index_drop(struct skip_index **index);
