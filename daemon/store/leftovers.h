/* leftovers.h - the secrets of removed campaigns, in the tables that outlive campaigns. */
#pragma once

#include "daemon/store/store.h"

/* Returns a copy of the text with its secrets masked, which the caller frees. */
typedef char *masker(const char *text);

/* The changes that take them out. */
struct leftovers {
	struct leftover *items;
	size_t count;
};

/* Reads those tables whole. What is known of a test stays for as long as a campaign has that test. */
void store_find_leftovers(struct store *reader, masker *mask, struct leftovers *found);

/* Makes one of the changes, and returns whether there are more. */
bool store_clear_leftover(struct store *store, struct leftovers *found);
void leftovers_drop(struct leftovers *found);
