/* leftovers.h - the secrets of removed campaigns, in the tables that outlive campaigns. */
#pragma once

#include "daemon/store/store.h"

/* Returns a copy of the text with its secrets masked, which the caller frees. */
typedef char *masker(const char *text);

/* A list of the changes that will take such secrets out. */
struct leftovers {
	struct leftover *items;
	size_t count;
};

/* Reads those tables whole. A test's rows are left alone for as long as any campaign has that test. */
void store_find_leftovers(struct store *reader, masker *mask, struct leftovers *found);

/* Makes one of the changes, and returns whether there are more. */
bool store_clear_leftover(struct store *store, struct leftovers *found);
void leftovers_drop(struct leftovers *found);
