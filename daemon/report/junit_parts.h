/* junit_parts.h - what our own JUnit report and those in a runner's layout have in common. */
#pragma once

#include "daemon/store/results.h"

/* Whatever the text holds stays text. An element without text is left out. */
void xml_add_text(struct buf *out, const char *text, bool in_attribute);
void xml_add_attribute(struct buf *out, const char *name, const char *value);
void xml_add_element(struct buf *out, const char *name, const char *text);

/* The attributes `classname` and `name`, as pytest spells them. `prefix` is that of --junit-prefix, or NULL. */
void junit_add_names(struct buf *out, const char *nodeid, const char *prefix);

/* The failed attempts other than the one that gave the verdict, as Jenkins reads them. */
void junit_add_earlier_attempts(struct buf *out, struct store *store, long campaign, const struct result_row *row);
