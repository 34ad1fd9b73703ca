/* markdown.h - writes blocks as GitHub's Markdown. Text from tests and users never becomes markup or a mention. */
#pragma once

#include "common/json.h"

void markdown_of_outline(const cJSON *outline, struct buf *out);

/* Leaves out logs, and shortens lists to fit `limit` bytes. Returns NULL if nothing fits. The caller frees it. */
char *markdown_within(const cJSON *outline, size_t limit, bool *trimmed);

/* Turns a status into the comment that is kept up to date on an issue. The caller frees it. */
char *markdown_progress(const cJSON *status);

/* These two write text as code, inside a line or as a block. */
void markdown_add_code(struct buf *out, const char *text, bool in_table);
void markdown_add_block(struct buf *out, const char *text);

/*
 * These render a user's note, with any raw HTML shown as text. The first is safe inside a larger document: it closes
 * every code fence that it opens, and mentions nobody. The caller frees the results.
 */
char *note_to_markdown(const char *text);
char *note_to_html(const char *text);
