/* strv.h - an owned, NULL-terminated list of strings, and its use as a process environment. */
#pragma once

#include "common/mem.h"

struct strv {
	char **items;
	size_t count;
};

#define STRV_EACH(item, list)                                                                                          \
	for (const char *const *item##_at = (const char *const *)(list)->items, *item;                                 \
	     item##_at && ((item) = *item##_at); item##_at++)

void strv_push(struct strv *list, const char *text);
void strv_push_owned(struct strv *list, char *text);
void strv_extend(struct strv *list, char *const *items);
bool strv_contains(const struct strv *list, const char *text);

/* Removes the first entry that equals `text`, if there is one. */
void strv_remove(struct strv *list, const char *text);
void strv_drop(struct strv *list);

/* Appends the pieces that PIECE_EACH gives. */
void strv_split(struct strv *list, const char *text, const char *separators);

/* Splits at blanks, with quotes and backslashes as in a shell and no expansion. False if a quote is left open. */
bool strv_split_words(struct strv *list, const char *text);

/* The caller frees the results. The second gives text such as "a, b and 3 more". */
char *strv_join(const struct strv *list, const char *separator);
char *strv_join_first(const struct strv *list, size_t most);

/* strv_find needs a sorted list, and returns the index or -1. */
void strv_sort(struct strv *list);
long strv_find(const struct strv *list, const char *text);

const char *env_get(const struct strv *env, const char *name);

/* A NULL value removes the variable. */
void env_set(struct strv *env, const char *name, const char *value);

/* Applies "NAME=VALUE", or unsets a bare "NAME". */
void env_put(struct strv *env, const char *assignment);

/* The NAME of "NAME=VALUE". The caller frees it. */
char *env_name(const char *assignment);
