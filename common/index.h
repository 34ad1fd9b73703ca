/* index.h - a map from strings to numbers. A zeroed one is empty. */
#pragma once

#include <stddef.h>

struct string_index {
	void *root;
};

/* 0 for a key that was never set. */
size_t string_index_get(const struct string_index *index, const char *key);

/* The key's number, to read or set. It stays in place until the index is dropped. */
size_t *string_index_at(struct string_index *index, const char *key);

/* Leaves it empty. */
void string_index_drop(struct string_index *index);
