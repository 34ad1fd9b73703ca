/* skiplist_write.h - how each format spells a test, and writing a new list. */
#pragma once

#include "daemon/intake/skiplist.h"

/* Returns the entry for a test, or NULL if the format cannot name it. The id has no label. The caller frees it. */
char *skiplist_spell(enum skiplist_format format, const char *nodeid);

/* These append text as a word for a shell, and as a string for Python or JSON. */
void skiplist_add_word(struct buf *out, const char *text);
void skiplist_add_string(struct buf *out, const char *text);

struct test_to_skip {
	char *nodeid;
	char *entry;  /* That of skiplist_spell. */
	char *reason; /* It is one line, or NULL. */
};

/* `arch` is that of the GPU on which the tests failed, or NULL. Tests with the same entry are written once. */
void skiplist_write(enum skiplist_format format, const struct test_to_skip *tests, size_t count, const char *arch,
		    struct buf *out);
