#include "daemon/report/markdown.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "common/text.h"
#include "common/timefmt.h"
#include "daemon/report/outline.h"
#include "daemon/report/prose.h"
#include "daemon/report/report.h"

/* Stacks begin with what matters, and tracebacks end with it. */
enum { TRACEBACK_HEAD = 2000, TRACEBACK_TAIL = 3000 };

struct renderer {
	struct buf *out;
	long most; /* rows of a table, items of a list, and folds in a row */
	bool with_raw, trimmed;
};

static void add_fence(struct buf *out, const char *text, size_t shortest)
{
	size_t length = shortest;

	for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
		length = strspn(at, "`") >= length ? strspn(at, "`") + 1 : length;
	while (length--)
		buf_putc(out, '`');
}

void markdown_add_code(struct buf *out, const char *text, bool in_table)
{
	SCOPED(buf) struct buf printable = { 0 };
	const char *padding = strchr(text, '`') ? " " : "";

	text_add_printable(&printable, text, false);
	add_fence(out, text, 1);
	buf_puts(out, padding);
	for (const char *at = buf_str(&printable); *at; at++)
		buf_add(out, *at == '|' && in_table ? "\\|" : at, *at == '|' && in_table ? 2 : 1);
	buf_puts(out, padding);
	add_fence(out, text, 1);
}

void markdown_add_block(struct buf *out, const char *text)
{
	add_fence(out, text, 3);
	buf_putc(out, '\n');
	text_add_printable(out, text, true);
	buf_puts(out, str_ends(text, "\n") ? NULL : "\n");
	add_fence(out, text, 3);
	buf_putc(out, '\n');
}

enum place { IN_TEXT, IN_TABLE, IN_HTML };

static void add_plain(struct buf *out, const char *text, size_t length, enum place place)
{
	for (size_t i = 0; i < length; i++) {
		bool in_word = i && i + 1 < length && isalnum((unsigned char)text[i - 1]) &&
			       isalnum((unsigned char)text[i + 1]);

		/* GitHub finds mentions after it has undone any escaping, so an invisible character must break them. */
		if (text[i] == '@' || (text[i] == '#' && isdigit((unsigned char)text[i + 1]) && place != IN_HTML))
			buf_printf(out, "%c&#8203;", text[i]);
		else if (strchr("<>&", text[i]))
			buf_printf(out, "&#%d;", text[i]);
		else if (place != IN_HTML && strchr("\\`*_[]|~$", text[i]) && !(text[i] == '_' && in_word))
			buf_printf(out, "\\%c", text[i]);
		else
			buf_putc(out, text[i]);
	}
}

static void add_text(struct buf *out, const char *text, enum place place)
{
	while (*text) {
		bool is_code = *text == CODE_BEGIN;
		size_t length = strcspn(text += is_code, (const char[]){ CODE_BEGIN, CODE_END, 0 });
		SCOPED(str) char *part = xstrndup(text, length);

		buf_puts(out, is_code && place == IN_HTML ? "<code>" : NULL);
		if (is_code && place != IN_HTML)
			markdown_add_code(out, part, place == IN_TABLE);
		else
			add_plain(out, part, length, place);
		buf_puts(out, is_code && place == IN_HTML ? "</code>" : NULL);
		text += length + (text[length] == CODE_END);
	}
	while (out->len && out->data[out->len - 1] == ' ' && place != IN_TABLE)
		buf_truncate(out, out->len - 1);
}

static void add_row(struct buf *out, const cJSON *cells, const char *emphasis)
{
	JSON_EACH(cell, cells) {
		buf_printf(out, "| %s", *cell->valuestring ? emphasis : "");
		add_text(out, cell->valuestring, IN_TABLE);
		buf_printf(out, "%s ", *cell->valuestring ? emphasis : "");
	}
	buf_puts(out, "|\n");
}

static void note_omission(struct renderer *renderer, long count)
{
	if (count > 0)
		buf_printf(renderer->out, "\n*and %ld more*\n", count);
	renderer->trimmed |= count > 0;
}

static void add_table(struct renderer *renderer, const cJSON *table)
{
	long number = 0, omitted = 0;

	JSON_EACH(column, json_get(table, "columns"))
		buf_printf(renderer->out, "| %s ", column->valuestring + (*column->valuestring == '#'));
	buf_puts(renderer->out, "|\n");
	JSON_EACH(column, json_get(table, "columns"))
		buf_puts(renderer->out, *column->valuestring == '#' ? "|--:" : "|---");
	buf_puts(renderer->out, "|\n");
	JSON_EACH(row, json_get(table, "rows")) {
		bool is_total = !row->next && json_bool(table, "total");
		/* The suite table is the last to give way. */
		bool fits = is_total || ++number / (json_bool(table, "total") ? 20 : 1) <= renderer->most;

		if (fits)
			add_row(renderer->out, row, is_total ? "**" : "");
		omitted += !fits;
	}
	note_omission(renderer, omitted);
}

static void add_raw(struct renderer *renderer, const char *text)
{
	size_t length = strlen(text);
	const char *tail =
		length > TRACEBACK_HEAD + TRACEBACK_TAIL ? strchr(text + length - TRACEBACK_TAIL, '\n') : NULL;
	const char *head_end = tail ? memrchr(text, '\n', TRACEBACK_HEAD) : NULL;
	SCOPED(str) char *shortened = tail ? xasprintf("%.*s[... 'campaign show' has the rest ...]%s",
						       head_end ? (int)(head_end + 1 - text) : 0, text, tail)
					   : NULL;

	markdown_add_block(renderer->out, str_or(shortened, text));
}

static void add_blocks(struct renderer *renderer, const cJSON *blocks);

// NOLINTNEXTLINE(misc-no-recursion): a fold holds no fold
static void add_block(struct renderer *renderer, const cJSON *block)
{
	const char *type = json_str(block, "type"), *text = json_str(block, "text");
	const char *emphasis = json_bool(block, "strong") ? "**" : "";
	struct buf *out = renderer->out;

	if (str_equal(type, "table")) {
		add_table(renderer, block);
	} else if (str_equal(type, "code") && json_bool(block, "raw")) {
		add_raw(renderer, text);
	} else if (str_equal(type, "code")) {
		markdown_add_block(out, text);
	} else if (str_equal(type, "markdown")) {
		SCOPED(str) char *prose = prose_to_markdown(text);

		buf_puts(out, prose);
	} else if (str_equal(type, "fold")) {
		buf_puts(out, "<details><summary>");
		add_text(out, text, IN_HTML);
		buf_puts(out, "</summary>\n");
		add_blocks(renderer, json_get(block, "blocks"));
		buf_puts(out, "\n</details>\n");
	} else {
		buf_printf(out, "%.*s%s%s", (int)json_int(block, "level", 0), "######",
			   json_get(block, "level")  ? " "
			   : str_equal(type, "item") ? "- "
						     : "",
			   emphasis);
		add_text(out, text, IN_TEXT);
		buf_printf(out, "%s\n", emphasis);
	}
}

// NOLINTNEXTLINE(misc-no-recursion)
static void add_blocks(struct renderer *renderer, const cJSON *blocks)
{
	const char *previous = NULL;
	long in_a_row = 0;

	JSON_EACH(block, blocks) {
		const char *type = json_str(block, "type");

		if (json_bool(block, "raw") && !renderer->with_raw)
			continue;
		if (!str_equal(type, previous)) {
			note_omission(renderer, in_a_row - renderer->most);
			in_a_row = 0;
		}
		in_a_row += str_equal(type, "item") || str_equal(type, "fold");
		if (in_a_row <= renderer->most) {
			buf_puts(renderer->out,
				 renderer->out->len && (in_a_row <= 1 || !str_equal(type, "item")) ? "\n" : NULL);
			add_block(renderer, block);
		}
		previous = type;
	}
	note_omission(renderer, in_a_row - renderer->most);
}

void markdown_of_outline(const cJSON *outline, struct buf *out)
{
	add_blocks(&(struct renderer){ .out = out, .most = LONG_MAX, .with_raw = true }, outline);
}

/* The last resort: whole blocks from the top, for as long as they fit. */
static void add_leading_blocks(struct renderer *renderer, const cJSON *outline, size_t limit)
{
	SCOPED(json) cJSON *leading = cJSON_CreateArray();

	JSON_EACH(block, outline) {
		struct buf longer = { 0 };

		cJSON_AddItemReferenceToArray(leading, block);
		add_blocks(&(struct renderer){ .out = &longer, .most = renderer->most }, leading);
		bool fits = longer.len <= limit;

		buf_drop(fits ? renderer->out : &longer);
		if (!fits)
			return;
		*renderer->out = longer;
	}
}

char *markdown_within(const cJSON *outline, size_t limit, bool *trimmed)
{
	static const char notice[] =
		"\n*Detail was trimmed to fit GitHub's size limit; `campaign report` has all of it.*\n";
	static const long steps[] = { LONG_MAX, 200, 100, 50, 25, 12, 6, 0 };
	struct buf text = { 0 };

	for (const long *most = steps; limit > sizeof notice; most++) {
		struct renderer renderer = {
			.out = &text, .most = *most ? *most : 6, .with_raw = false, .trimmed = !*most
		};

		buf_drop(&text);
		if (*most)
			add_blocks(&renderer, outline);
		else
			add_leading_blocks(&renderer, outline, limit - sizeof notice);
		if (!text.len)
			break;
		buf_puts(&text, renderer.trimmed ? notice : NULL);
		*trimmed = renderer.trimmed;
		if (text.len <= limit)
			return buf_take(&text);
	}
	buf_drop(&text);
	return NULL;
}

char *markdown_progress(const cJSON *status)
{
	const cJSON *progress = json_get(status, "progress"), *eta = json_get(status, "eta"),
		    *left = json_get(eta, "active_seconds");
	SCOPED(json) cJSON *blocks = cJSON_CreateArray();
	SCOPED(str) char *counts = counts_in_words(json_get(status, "counts"));
	long total = json_int(progress, "total", 0), done = json_int(progress, "done", 0);
	long provisional = json_int(json_get(status, "provisional_failures"), "count", 0);
	struct buf text = { 0 };

	json_set_int(block_add(blocks, "heading", "Campaign %d %c: %s %c", json_int(status, "id", 0),
			       json_str(status, "name"), json_str(status, "state"), json_str(status, "reason")),
		     "level", 3);
	if (total)
		block_add(blocks, "item", "Run %d: %d of %d node%p done (%f)", json_int(progress, "run", 1), done,
			  total, share_of((double)done, (double)total));
	else
		block_add(blocks, "item", "The total is not known yet");
	block_add(blocks, "item", "Latest results: %s", counts);
	if (json_str(status, "unfinished"))
		block_add(blocks, "item", "They are partial: %s", json_str(status, "unfinished"));
	if (provisional)
		block_add(blocks, "item", "Failed, with no verdict yet: %d", provisional);
	if (json_count(status, "session_failures"))
		block_add(blocks, "item", "Failures outside the tests: %d", json_count(status, "session_failures"));
	JSON_EACH(kind, json_get(json_get(status, "series"), "examples")) {
		SCOPED(strv) struct strv examples = { 0 };

		json_to_strv(kind, &examples);
		SCOPED(str) char *names = strv_join(&examples, ", ");

		block_add(blocks, "item", "Since the last night, %s: %d %c", kind->string,
			  json_int(json_get(status, "series"), kind->string, 0), names);
	}
	if (json_get(json_get(status, "series"), "red_since"))
		block_add(blocks, "item", "Regressions: %d, since night %d",
			  json_int(json_get(status, "series"), "regressions", 0),
			  json_int(json_get(status, "series"), "red_since", 0));
	block_add(blocks, "item", "Time: %s active, %s by the wall clock",
		  format_duration(json_num(status, "active_seconds", 0)).text,
		  format_duration(json_num(status, "wall_seconds", 0)).text);
	if (eta)
		block_add(blocks, "item", "ETA: %s (from %s to %s), after %s more of testing; %s confidence",
			  json_str(json_get(eta, "finish"), "point"), json_str(json_get(eta, "finish"), "fast"),
			  json_str(json_get(eta, "finish"), "conservative"),
			  format_duration(json_num(left, "point", 0)).text, json_str(eta, "confidence"));
	add_blocks(&(struct renderer){ .out = &text, .most = LONG_MAX }, blocks);
	return buf_take(&text);
}
