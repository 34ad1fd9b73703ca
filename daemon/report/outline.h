/*
 * outline.h - the report as a list of blocks, which Markdown and HTML both render.
 *
 * A block has a type: heading (level, text), text, item (of a list), code (text; `raw` if it is a log), table (columns,
 * rows, `total` if the last row is one) markdown (text, a user's own) or fold (text, blocks). Text is printable, and
 * what lies between CODE_BEGIN and CODE_END in it is code. A column's title starts with '#' if it holds numbers.
 */
#pragma once

#include "common/json.h"

#define CODE_BEGIN '\x01'
#define CODE_END '\x02'

/* `is_part` of a document of several campaigns. */
cJSON *outline_of(const cJSON *model, bool is_part);

/* What stands above those parts. */
cJSON *outline_of_several(const cJSON *models);

/* For the outline's own files. In a format, %s is text, %c a string shown as code, %d a long, %p the "s" that it needs,
 * and %f a percentage.
 */
cJSON *block_add(cJSON *blocks, const char *type, const char *format, ...);
void block_add_heading(cJSON *blocks, int level, const char *text);
void block_add_code(cJSON *blocks, const char *text, bool raw);
void block_add_markdown(cJSON *blocks, const char *text);
cJSON *block_add_table(cJSON *blocks, const char *columns);

/* Cells are separated by '|' in the format. */
void table_add_row(cJSON *table, const char *format, ...);

/* "22408 passed, 33 failed". The caller frees it. */
char *counts_in_words(const cJSON *counts);
void outline_add_runs(cJSON *blocks, const cJSON *model);
void outline_add_account(cJSON *blocks, const cJSON *model);
void outline_add_note(cJSON *blocks, const cJSON *note);
void outline_add_clusters(cJSON *blocks, const cJSON *model);
void outline_add_nodes(cJSON *blocks, const cJSON *nodeids);

/* What differed from run 1, in a line. The caller frees it. */
char *differences_in_words(const cJSON *run);
void outline_add_findings(cJSON *blocks, const cJSON *findings);
