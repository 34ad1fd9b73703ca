/* Building an outline's blocks. Every string is made printable on its way in. */
#include <stdarg.h>

#include "common/text.h"
#include "daemon/report/outline.h"

/* Formats up to a '|' or the end, and returns where it stopped. */
static const char *format_part(struct buf *out, const char *format, va_list *args)
{
	for (long count = 0; *format && *format != '|'; format++) {
		if (*format != '%') {
			buf_putc(out, *format);
		} else if (*++format == 'd') {
			buf_printf(out, "%ld", count = va_arg(*args, long));
		} else if (*format == 'p') {
			buf_puts(out, plural(count));
		} else if (*format == 'f') {
			buf_printf(out, "%.2f%%", va_arg(*args, double));
		} else {
			const char *text = va_arg(*args, const char *);
			bool is_code = *format == 'c' && str_or(text, NULL);

			buf_add(out, (const char[]){ CODE_BEGIN }, is_code);
			text_add_printable(out, text, false);
			buf_add(out, (const char[]){ CODE_END }, is_code);
		}
	}
	return format;
}

cJSON *block_add(cJSON *blocks, const char *type, const char *format, ...)
{
	SCOPED(buf) struct buf text = { 0 };
	cJSON *block = json_push_object(blocks);
	va_list args;

	va_start(args, format);
	format_part(&text, format, &args);
	va_end(args);
	json_set_str(block, "type", type);
	json_set_str(block, "text", buf_str(&text));
	return block;
}

void block_add_heading(cJSON *blocks, int level, const char *text)
{
	json_set_int(block_add(blocks, "heading", "%s", text), "level", level);
}

void block_add_code(cJSON *blocks, const char *text, bool raw)
{
	SCOPED(buf) struct buf printable = { 0 };

	if (!str_or(text, NULL))
		return;
	cJSON *block = block_add(blocks, "code", "");

	text_add_printable(&printable, text, true);
	json_set_str(block, "text", printable.data);
	json_set_bool(block, "raw", raw);
}

void block_add_markdown(cJSON *blocks, const char *text)
{
	block_add_code(blocks, text, false);
	if (str_or(text, NULL))
		json_set_str(blocks->child->prev, "type", "markdown");
}

cJSON *block_add_table(cJSON *blocks, const char *columns)
{
	SCOPED(strv) struct strv titles = { 0 };
	cJSON *table = block_add(blocks, "table", "");

	strv_split(&titles, columns, "|");
	json_set(table, "columns", json_from_strv(&titles));
	json_array_at(table, "rows");
	return table;
}

void table_add_row(cJSON *table, const char *format, ...)
{
	cJSON *row = cJSON_CreateArray();
	va_list args;

	va_start(args, format);
	do {
		SCOPED(buf) struct buf cell = { 0 };

		format = format_part(&cell, format, &args);
		json_push_str(row, buf_str(&cell));
	} while (*format++);
	va_end(args);
	cJSON_AddItemToArray(json_get(table, "rows"), row);
}

char *counts_in_words(const cJSON *counts)
{
	struct buf text = { 0 };

	JSON_EACH(count, counts)
		if (count->valuedouble > 0)
			buf_printf(&text, "%s%.0f %s", text.len ? ", " : "", count->valuedouble, count->string);
	buf_puts(&text, text.len ? NULL : "no verdict yet");
	return buf_take(&text);
}
