#include "daemon/report/blocks.h"

#include "common/timefmt.h"

struct arguments {
	va_list rest;
	const cJSON *object; /* Braces name its members. */
	long last_number;
};

static void add_number(struct buf *out, long number, struct arguments *args)
{
	buf_printf(out, "%ld", number);
	args->last_number = number;
}

/* `inside` is the text between a pair of braces. */
static void add_member(struct buf *out, const char *inside, struct arguments *args)
{
	SCOPED(str) char *path = xstrndup(inside, strcspn(inside, "?:"));
	const char *style = strchr(inside, ':');
	const cJSON *value = args->object;

	for (char *rest = path; str_or(rest, NULL);)
		value = cJSON_GetObjectItemCaseSensitive(value, strsep(&rest, "."));
	double number = cJSON_IsNumber(value) ? cJSON_GetNumberValue(value) : 0;

	if (!value && !strchr(inside, '?')) {
		buf_printf(out, "{%s}", inside);
	} else if (str_equal(style, ":count")) {
		add_number(out, cJSON_GetArraySize(value), args);
	} else if (str_equal(style, ":list")) {
		JSON_EACH(item, value) {
			text_add_printable(out, item->valuestring, false);
			buf_puts(out, item->next ? ", " : "");
		}
	} else if (str_equal(style, ":value") || str_equal(style, ":counts")) {
		SCOPED(str) char *words = str_equal(style, ":value") ? value_in_words(value) : counts_in_words(value);

		text_add_printable(out, words, false);
	} else if (str_equal(style, ":time")) {
		buf_puts(out, format_duration(number).text);
	} else if (str_equal(style, ":percent")) {
		buf_printf(out, "%.2f%%", number);
	} else if (cJSON_IsNumber(value)) {
		add_number(out, (long)number, args);
	} else {
		text_add_printable(out, cJSON_GetStringValue(value), false);
	}
}

static void add_argument(struct buf *out, char letter, struct arguments *args)
{
	if (letter == 'd')
		add_number(out, va_arg(args->rest, long), args);
	else if (letter == 'p')
		buf_puts(out, plural(args->last_number));
	else if (letter == 'f')
		buf_printf(out, "%.2f%%", va_arg(args->rest, double));
	else
		text_add_printable(out, va_arg(args->rest, const char *), false);
}

/* Formats up to a '|' or the end, and returns where it stopped. */
static const char *format_cell(struct buf *out, const char *format, struct arguments *args)
{
	for (bool in_code = false; *format && *format != '|'; format++) {
		if (*format == '%') {
			add_argument(out, *++format, args);
		} else if (*format == '{') {
			SCOPED(str) char *inside = xstrndup(format + 1, strcspn(format + 1, "}"));

			add_member(out, inside, args);
			format = strchr(format, '}');
		} else if (*format == '`') {
			if (in_code && out->data[out->len - 1] == CODE_BEGIN) /* Markdown has no empty code. */
				buf_truncate(out, out->len - 1);
			else
				buf_putc(out, in_code ? CODE_END : CODE_BEGIN);
			in_code = !in_code;
		} else {
			buf_putc(out, *format);
		}
	}
	return format;
}

cJSON *block_add(cJSON *blocks, const char *type, const char *format, ...)
{
	SCOPED(buf) struct buf text = { 0 };
	cJSON *block = json_push_object(blocks);
	struct arguments args = { 0 };

	va_start(args.rest, format);
	args.object = strchr(format, '{') ? va_arg(args.rest, const cJSON *) : NULL;
	format_cell(&text, format, &args);
	va_end(args.rest);
	json_set_str(block, "type", type);
	json_set_str(block, "text", buf_str(&text));
	return block;
}

void block_items(cJSON *blocks, const char *format, const cJSON *array)
{
	JSON_EACH(element, array)
		block_item(blocks, format, element);
}

static void add_lines(cJSON *blocks, const char *type, const char *text, bool is_log)
{
	SCOPED(buf) struct buf printable = { 0 };

	text_add_printable(&printable, text, true);
	if (!printable.len)
		return;
	cJSON *block = block_add(blocks, type, "");

	json_set_str(block, "text", printable.data);
	json_set_bool(block, "raw", is_log);
}

void block_code(cJSON *blocks, const char *text, bool is_log)
{
	add_lines(blocks, "code", text, is_log);
}

void block_markdown(cJSON *blocks, const char *text)
{
	add_lines(blocks, "markdown", text, false);
}

cJSON *block_table(cJSON *blocks, const char *columns)
{
	SCOPED(strv) struct strv titles = { 0 };
	cJSON *table = block_add(blocks, "table", "");

	strv_split(&titles, columns, "|");
	json_set(table, "columns", json_from_strv(&titles));
	json_array_at(table, "rows");
	return table;
}

void table_row(cJSON *table, const char *format, ...)
{
	cJSON *row = cJSON_CreateArray();
	struct arguments args = { 0 };

	va_start(args.rest, format);
	args.object = strchr(format, '{') ? va_arg(args.rest, const cJSON *) : NULL;
	do {
		SCOPED(buf) struct buf cell = { 0 };

		format = format_cell(&cell, format, &args);
		json_push_str(row, buf_str(&cell));
	} while (*format++);
	va_end(args.rest);
	cJSON_AddItemToArray(json_get(table, "rows"), row);
}

void table_rows(cJSON *table, const char *format, const cJSON *array)
{
	JSON_EACH(element, array)
		table_row(table, format, element);
}

char *counts_in_words(const cJSON *counts)
{
	struct buf text = { 0 };

	JSON_EACH(count, counts)
		if (count->valuedouble > 0)
			buf_printf(&text, "%s%.0f %s", text.len ? ", " : "", count->valuedouble, count->string);
	return text.len ? buf_take(&text) : xstrdup("no verdict yet");
}

char *value_in_words(const cJSON *value)
{
	if (!value || cJSON_IsNull(value))
		return xstrdup("(unset)");
	return str_or(cJSON_GetStringValue(value), NULL) ? xstrdup(value->valuestring) : json_text(value);
}
