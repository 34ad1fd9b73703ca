/* index.h - a map from strings to numbers. A zeroed one is empty. */
#pragma once

#include <stddef.h>

struct string_index {
	void *root;
};

/* Returns 0 for a key that was never set. */
size_t string_index_get(const struct string_index *index, const char *key);

/* Returns the address of the key's number, which starts as 0. It is valid until the index is dropped. */
size_t *string_index_at(struct string_index *index, const char *key);

/* Frees the entries, and leaves the index empty and usable. */
void string_index_drop(struct string_index *index);
