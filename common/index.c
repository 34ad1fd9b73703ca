#include "common/index.h"

#include <search.h>

#include "common/mem.h"

struct index_entry {
	const char *key;
	size_t value;
	char text[];
};

static int by_key(const void *a, const void *b)
{
	return strcmp(((const struct index_entry *)a)->key, ((const struct index_entry *)b)->key);
}

static struct index_entry *find(const struct string_index *index, const char *key)
{
	struct index_entry **found = tfind(&(struct index_entry){ .key = key }, &index->root, by_key);

	return found ? *found : NULL;
}

size_t string_index_get(const struct string_index *index, const char *key)
{
	const struct index_entry *entry = find(index, key);

	return entry ? entry->value : 0;
}

size_t *string_index_at(struct string_index *index, const char *key)
{
	struct index_entry *entry = find(index, key);

	if (!entry) {
		size_t size = strlen(key) + 1;

		entry = xcalloc(1, sizeof *entry + size);
		entry->key = memcpy(entry->text, key, size);
		if (!tsearch(entry, &index->root, by_key))
			abort();
	}
	return &entry->value;
}

void string_index_drop(struct string_index *index)
{
	tdestroy(index->root, free);
	index->root = NULL;
}
