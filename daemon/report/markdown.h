/* markdown.h - GitHub's Markdown. Text of tests and users is code or is escaped: never markup or a mention. */
#pragma once

#include "common/json.h"

void markdown_of_outline(const cJSON *outline, struct buf *out);

/* An outline without raw logs, in at most `limit` bytes; NULL if even the least does not fit. The caller frees it. */
char *markdown_within(const cJSON *outline, size_t limit, bool *trimmed);

/* The rolling comment, from a status object. The caller frees it. */
char *markdown_progress(const cJSON *status);

void markdown_add_code(struct buf *out, const char *text, bool in_table);
void markdown_add_block(struct buf *out, const char *text);
