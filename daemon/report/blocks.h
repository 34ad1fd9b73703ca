/*
 * blocks.h - a document as a JSON array of blocks, which markdown.c and the page both render.
 *
 * Each block has a `type` and a `text`. The types are heading (with `level`), text (perhaps `strong`), item, code
 * (`raw` if it is a log), markdown (a user's note), fold (with `blocks`, hidden until it is opened) and table (with
 * `columns` and `rows`, and `total` if the last row is a sum). Control characters in the text are spelled out.
 *
 * In a format, what stands between backticks is code. %s is a string, %d a long, %f a double shown as a percentage,
 * and %p the plural "s" for the last number. A format with braces takes a JSON value as its first argument:
 *
 *   {a.b}    the string or whole number in that member; {} is the value itself
 *   {a:count}, {a:list}, {a:time}, {a:percent}    an array's length or its strings; a duration; a percentage
 *   {a:counts}, {a:value}    what counts_in_words or value_in_words gives
 *   {a?}     a member that may be missing. Without the '?' its name is then printed, so a mistyped one shows.
 */
#pragma once

#include "common/json.h"

/* In a block's text, these enclose code. */
#define CODE_BEGIN '\x01'
#define CODE_END '\x02'

cJSON *block_add(cJSON *blocks, const char *type, const char *format, ...);

#define block_text(blocks, ...) block_add(blocks, "text", __VA_ARGS__)
#define block_item(blocks, ...) block_add(blocks, "item", __VA_ARGS__)
#define block_heading(blocks, level, ...) json_set_int(block_add(blocks, "heading", __VA_ARGS__), "level", level)

/* Returns the array for the blocks inside the fold. */
#define block_fold(blocks, ...) json_array_at(block_add(blocks, "fold", __VA_ARGS__), "blocks")

/* Adds an item for each element of `array`. */
void block_items(cJSON *blocks, const char *format, const cJSON *array);

/* These two add nothing if the text is NULL or empty. */
void block_code(cJSON *blocks, const char *text, bool is_log);
void block_markdown(cJSON *blocks, const char *text);

/* '|' separates the titles of columns, and the cells of a row. A title starts with '#' if its column has numbers. */
cJSON *block_table(cJSON *blocks, const char *columns);
void table_row(cJSON *table, const char *format, ...);
void table_rows(cJSON *table, const char *format, const cJSON *array);

/* The first gives text like "22408 passed, 33 failed", and the second any value or "(unset)". The caller frees it. */
char *counts_in_words(const cJSON *counts);
char *value_in_words(const cJSON *value);
