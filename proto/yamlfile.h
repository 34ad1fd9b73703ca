/*
 * yamlfile.h - YAML that a user has written, as a tree whose values know their lines. JSON is YAML too.
 *
 * A scalar stays the text that was written, so `no`, `1.10` and `08:00` are only what the caller takes them for.
 * Aliases and `<<` are resolved. Each error begins with FILE:LINE.
 */
#pragma once

#include "common/err.h"

enum yamlfile_kind {
	YAMLFILE_EMPTY, /* Nothing was written, as after a key whose entries are commented out. */
	YAMLFILE_NULL,  /* `null` or `~` was written. */
	YAMLFILE_TEXT,
	YAMLFILE_LIST,
	YAMLFILE_MAP,
};

struct yamlfile_item {
	const struct yamlfile_node *key, *value; /* The key is text, or NULL in a list. */
};

struct yamlfile_node {
	enum yamlfile_kind kind;
	int line;
	char *text;    /* It is NULL for a list or a map. */
	bool is_plain; /* It was written without quotes. */
	bool is_block; /* It was written after `|`, so its lines are kept apart. */
	struct yamlfile_item *items;
	size_t count;
	size_t values, bytes; /* Its size, with aliases counted in full. */
};

struct yamlfile {
	const char *name;
	const struct yamlfile_node *root; /* It is NULL if the file has nothing but comments. */
	struct yamlfile_node **nodes;
	size_t count;
};

/* `text` is UTF-8. The file borrows `name`, and has to be dropped after a failure too. */
int yamlfile_parse(struct yamlfile *file, const char *text, const char *name, struct err *e);
void yamlfile_drop(struct yamlfile *file);

/* Like err_input, with FILE:LINE before the message. */
#define yamlfile_error(file, line, e, format, ...)                                                                     \
	err_input(e, "%s:%d: " format, (file)->name, (int)(line), ##__VA_ARGS__)
