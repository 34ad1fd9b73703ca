#include "client/screen.h"

#include <unistd.h>
#include <wchar.h>

#include "client/ci_escape.h"
#include "common/zone.h"
#include "proto/outcome.h"
#include "proto/params.h"

enum { WRAP_AT = 80 };

static bool is_ci_log;

bool is_on_github(void)
{
	return str_equal(getenv("GITHUB_ACTIONS"), "true");
}

void screen_begin_ci_log(void)
{
	is_ci_log = true;
}

static void write_text(FILE *stream, const char *text, enum ci_text kind)
{
	SCOPED(buf) struct buf escaped = { 0 };

	if (is_ci_log || is_on_github())
		ci_escape(&escaped, text, kind);
	fputs(str_or(escaped.data, text), stream);
}

void print_text(const char *text)
{
	write_text(stdout, text, CI_PLAIN_TEXT);
}

bool stdout_is_terminal(void)
{
	return isatty(STDOUT_FILENO) && !str_equal(getenv("TERM"), "dumb");
}

struct screen screen_for_stdout(void)
{
	return (struct screen){ .color = stdout_is_terminal() && !str_or(getenv("NO_COLOR"), NULL) };
}

/* Returns the length in bytes of the character at `at`, and sets *columns to its width. */
static size_t measure(const char *at, int *columns)
{
	unsigned c;
	size_t length = utf8_decode(at, strnlen(at, 4), &c);

	*columns = wcwidth((wchar_t)c) < 0 ? 1 : wcwidth((wchar_t)c);
	return length ? length : 1;
}

int text_width(const char *text)
{
	int width = 0;

	for (int columns; *text; width += columns)
		text += measure(text, &columns);
	return width;
}

static void add(struct screen *screen, enum style style, const char *printable)
{
	static const char *const codes[] = { "", "\033[1m", "\033[2m", "\033[32m", "\033[33m", "\033[31m", "\033[36m" };
	bool styled = screen->color && style != PLAIN;

	buf_puts(&screen->text, styled ? codes[style] : NULL);
	for (const char *at = printable; *at;) {
		int columns;
		size_t length = measure(at, &columns);

		screen->column = *at == '\n' ? 0 : screen->column + columns;
		if (!screen->width || screen->column <= screen->width)
			buf_add(&screen->text, at, length);
		at += length;
	}
	buf_puts(&screen->text, styled ? "\033[0m" : NULL);
}

static char *format_printable(bool multiline, const char *format, va_list args)
{
	char *text = NULL;
	struct buf printable = { 0 };

	if (vasprintf(&text, format, args) >= 0) {
		text_add_printable(&printable, text, multiline);
		free(text);
	}
	return buf_take(&printable);
}

void put(struct screen *screen, enum style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	SCOPED(str) char *text = format_printable(true, format, args);

	va_end(args);
	add(screen, style, text);
}

void put_inline(struct screen *screen, enum style style, const char *lead, const char *text)
{
	SCOPED(buf) struct buf printable = { 0 };

	text_add_printable(&printable, str_or(text, ""), false);
	if (printable.len)
		put(screen, style, "%s%s", lead, printable.data);
}

void put_fitted(struct screen *screen, enum style style, const char *text, int width)
{
	SCOPED(buf) struct buf printable = { 0 };
	SCOPED(buf) struct buf shown = { 0 };

	text_add_printable(&printable, text, false);
	int whole = text_width(buf_str(&printable)), head = (width - 3) / 4, seen = 0;

	for (const char *at = buf_str(&printable); *at;) {
		int columns;
		size_t length = measure(at, &columns);

		/* Most of the width goes to the end, since that is where test ids differ. */
		if (whole <= width || seen + columns <= head || whole - seen <= width - 3 - head)
			buf_add(&shown, at, length);
		else if (seen <= head)
			buf_puts(&shown, "...");
		seen += columns;
		at += length;
	}
	add(screen, style, buf_str(&shown));
	put(screen, PLAIN, "%*s", width > text_width(buf_str(&shown)) ? width - text_width(buf_str(&shown)) : 0, "");
}

void put_indented(struct screen *screen, const char *text, int indent)
{
	for (size_t length; text && *text; text += length + (text[length] != '\0')) {
		length = strcspn(text, "\n");
		put(screen, PLAIN, "%*s%.*s\n", length ? indent : 0, "", (int)length, text);
	}
}

void put_wrapped(struct screen *screen, const char *text, int indent)
{
	SCOPED(strv) struct strv words = { 0 };
	int limit = screen->width && screen->width < WRAP_AT ? screen->width : WRAP_AT;

	strv_split(&words, text, " ");
	for (size_t i = 0; i < words.count; i++) {
		if (i && screen->column + 1 + text_width(words.items[i]) > limit)
			put(screen, PLAIN, "\n%*s", indent, "");
		else if (i)
			put(screen, PLAIN, " ");
		put(screen, PLAIN, "%s", words.items[i]);
	}
	put(screen, PLAIN, "\n");
}

void screen_flush(struct screen *screen)
{
	FILE *stream = screen->stream ? screen->stream : stdout;

	write_text(stream, buf_str(&screen->text), CI_PLAIN_TEXT);
	fflush(stream);
	buf_drop(&screen->text);
}

enum style outcome_style(const char *name)
{
	enum outcome outcome = outcome_parse(name);

	if (outcome_is_unresolved(outcome))
		return RED;
	return outcome == OUTCOME_PASSED ? GREEN : outcome <= OUTCOME_XFAILED ? YELLOW : DIM;
}

void tell(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	SCOPED(str) char *text = format_printable(false, format, args);

	va_end(args);
	SCOPED(str) char *line = xasprintf("campaign: %s\n", text);

	fflush(stdout);
	write_text(stderr, line, CI_PLAIN_TEXT);
}

void print_json(const cJSON *value)
{
	VALUE_EACH(item, value) {
		SCOPED(str) char *text = json_text(item);

		write_text(stdout, text, CI_JSON_TEXT);
		putchar('\n');
	}
}

void print_reply(const cJSON *reply, bool as_json, renderer *render)
{
	SCOPED(screen) struct screen screen = screen_for_stdout();

	if (as_json)
		print_json(reply);
	else
		render(&screen, reply);
}

struct short_text local_time(const cJSON *object, const char *key, const char *zone)
{
	SCOPED(str) char *own_zone = zone_of_user(getenv("TZ"));
	double epoch;
	bool zoned;

	return parse_datetime(json_str(object, key), &epoch, &zoned) ? zone_format(str_or(zone, own_zone), epoch)
								     : (struct short_text){ "-" };
}

struct table table_new(const char *headings)
{
	struct table table = { 0 };

	strv_split(&table.cells, headings, "|");
	table.columns = table.cells.count;
	return table;
}

void table_cell(struct table *table, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	strv_push_owned(&table->cells, format_printable(false, format, args));
	va_end(args);
}

void put_table(struct screen *screen, struct table *table)
{
	SCOPED(mem) int *widths = xcalloc(table->columns, sizeof *widths);

	for (size_t i = 0; i < table->cells.count; i++)
		if (text_width(table->cells.items[i]) > widths[i % table->columns])
			widths[i % table->columns] = text_width(table->cells.items[i]);
	for (size_t i = 0; i < table->cells.count; i++) {
		enum style style = i < table->columns ? BOLD : PLAIN;

		if ((i + 1) % table->columns)
			put_fitted(screen, style, table->cells.items[i], widths[i % table->columns] + 2);
		else
			put(screen, style, "%s\n", table->cells.items[i]);
	}
	strv_drop(&table->cells);
}
