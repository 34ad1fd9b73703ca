/* skiplist_readers.h - the reader of each format. Each takes a list that has its `path` and `text`, and adds entries.
 */
#pragma once

#include "daemon/intake/skiplist.h"

int skiplist_read_ids(struct skiplist *list, struct err *e);
int skiplist_read_deselect(struct skiplist *list, struct err *e);
int skiplist_read_k(struct skiplist *list, struct err *e);
int skiplist_read_disabled(struct skiplist *list, struct err *e);

/* It also sets the format, to TheRock's or Intel's. */
int skiplist_read_python(struct skiplist *list, struct err *e);

/* Appends an entry, whose pattern has the same text. Entries must be added in the order of the file. */
struct skip_entry *skiplist_add(struct skiplist *list, enum skip_syntax syntax, const char *text,
				struct text_span whole, struct err *e);
void skip_entry_drop(struct skip_entry *entry);

/* The line of a place that is not before the last entry. */
long skiplist_line_at(const struct skiplist *list, const char *place);

static inline struct text_span span_of(const struct skiplist *list, const char *start, const char *end)
{
	return (struct text_span){ .start = (size_t)(start - buf_str(&list->text)),
				   .end = (size_t)(end - buf_str(&list->text)) };
}
