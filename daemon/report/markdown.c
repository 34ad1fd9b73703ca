#include "daemon/report/markdown.h"

#include "daemon/report/blocks.h"
#include "daemon/report/report.h"

/* A long log keeps both its ends, since a stack begins with what matters and a traceback ends with it. */
enum { TRACEBACK_HEAD = 2000, TRACEBACK_TAIL = 3000 };

struct renderer {
	struct buf *out;
	long most; /* How many rows of a table, or items or folds in a row, are shown. */
	bool with_logs, trimmed;
};

/* Writes at least `shortest` backticks, and more than `text` has in a row. */
static void add_fence(struct buf *out, const char *text, size_t shortest)
{
	size_t length = shortest;

	for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
		if (strspn(at, "`") >= length)
			length = strspn(at, "`") + 1;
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
	for (const char *at = buf_str(&printable); *at; at++) {
		if (*at == '|' && in_table)
			buf_putc(out, '\\');
		buf_putc(out, *at);
	}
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

/* Where a text stands decides how it is escaped. The title of a fold is HTML. */
enum context { IN_TEXT, IN_TABLE, IN_HTML };

static void add_plain(struct buf *out, const char *text, enum context context)
{
	for (size_t i = 0; text[i]; i++) {
		bool in_word = i && isalnum((unsigned char)text[i - 1]) && isalnum((unsigned char)text[i + 1]);

		/* GitHub finds mentions after it has undone any escaping, so an invisible character must break them. */
		if (text[i] == '@' || (text[i] == '#' && isdigit((unsigned char)text[i + 1]) && context != IN_HTML))
			buf_printf(out, "%c&#8203;", text[i]);
		else if (strchr("<>&", text[i]))
			buf_printf(out, "&#%d;", text[i]);
		else if (context != IN_HTML && strchr("\\`*_[]|~$", text[i]) && !(text[i] == '_' && in_word))
			buf_printf(out, "\\%c", text[i]);
		else
			buf_putc(out, text[i]);
	}
}

static void add_text(struct buf *out, const char *text, enum context context)
{
	SCOPED(str) char *copy = xstrdup(text);
	bool is_code = false;

	for (char *rest = copy; rest; is_code = !is_code) {
		const char *part = strsep(&rest, (const char[]){ CODE_BEGIN, CODE_END, 0 });

		if (!is_code) {
			add_plain(out, part, context);
		} else if (context == IN_HTML) {
			buf_puts(out, "<code>");
			add_plain(out, part, context);
			buf_puts(out, "</code>");
		} else {
			markdown_add_code(out, part, context == IN_TABLE);
		}
	}
	while (out->len && out->data[out->len - 1] == ' ' && context != IN_TABLE)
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
	if (count <= 0)
		return;
	buf_printf(renderer->out, "\n*and %ld more*\n", count);
	renderer->trimmed = true;
}

static void add_table(struct renderer *renderer, const cJSON *table)
{
	bool has_total = json_bool(table, "total");
	long number = 0, omitted = 0;

	JSON_EACH(column, json_get(table, "columns"))
		buf_printf(renderer->out, "| %s ", column->valuestring + strspn(column->valuestring, "#"));
	buf_puts(renderer->out, "|\n");
	JSON_EACH(column, json_get(table, "columns"))
		buf_puts(renderer->out, *column->valuestring == '#' ? "|--:" : "|---");
	buf_puts(renderer->out, "|\n");
	JSON_EACH(row, json_get(table, "rows")) {
		/* The table of suites, which alone has a total, matters most and may keep 20 times as many rows. */
		if (has_total && !row->next)
			add_row(renderer->out, row, "**");
		else if (++number / (has_total ? 20 : 1) <= renderer->most)
			add_row(renderer->out, row, "");
		else
			omitted++;
	}
	note_omission(renderer, omitted);
}

static void add_log(struct renderer *renderer, const char *text)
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
		add_log(renderer, text);
	} else if (str_equal(type, "code")) {
		markdown_add_block(out, text);
	} else if (str_equal(type, "markdown")) {
		SCOPED(str) char *prose = note_to_markdown(text);

		buf_puts(out, prose);
	} else if (str_equal(type, "fold")) {
		buf_puts(out, "<details><summary>");
		add_text(out, text, IN_HTML);
		buf_puts(out, "</summary>\n");
		add_blocks(renderer, json_get(block, "blocks"));
		buf_puts(out, "\n</details>\n");
	} else {
		if (str_equal(type, "heading"))
			buf_printf(out, "%.*s ", (int)json_int(block, "level", 1), "######");
		buf_puts(out, str_equal(type, "item") ? "- " : emphasis);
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

		if (json_bool(block, "raw") && !renderer->with_logs)
			continue;
		if (!str_equal(type, previous)) {
			note_omission(renderer, in_a_row - renderer->most);
			in_a_row = 0;
		}
		if (str_equal(type, "item") || str_equal(type, "fold"))
			in_a_row++;
		bool continues_list = in_a_row > 1 && str_equal(type, "item");

		if (in_a_row <= renderer->most) {
			buf_puts(renderer->out, renderer->out->len && !continues_list ? "\n" : "");
			add_block(renderer, block);
		}
		previous = type;
	}
	note_omission(renderer, in_a_row - renderer->most);
}

void markdown_of_outline(const cJSON *outline, struct buf *out)
{
	add_blocks(&(struct renderer){ .out = out, .most = LONG_MAX, .with_logs = true }, outline);
}

/* Writes the first `count` blocks. The caller frees the text. */
static char *render_trimmed(const cJSON *outline, int count, long most, bool *trimmed)
{
	SCOPED(json) cJSON *leading = cJSON_CreateArray();
	struct buf text = { 0 };
	struct renderer renderer = { .out = &text, .most = most, .trimmed = count < cJSON_GetArraySize(outline) };

	for (cJSON *block = json_first(outline); block && count-- > 0; block = block->next)
		cJSON_AddItemReferenceToArray(leading, block);
	add_blocks(&renderer, leading);
	if (renderer.trimmed)
		buf_puts(&text,
			 "\n*Detail was trimmed to fit GitHub's size limit; `campaign report` has all of it.*\n");
	*trimmed = renderer.trimmed;
	return buf_take(&text);
}

char *markdown_within(const cJSON *outline, size_t limit, bool *trimmed)
{
	static const long list_lengths[] = { LONG_MAX, 200, 100, 50, 25, 12, 6 };
	char *best = NULL;

	ARRAY_EACH(most, list_lengths, ARRAY_LEN(list_lengths)) {
		char *text = render_trimmed(outline, INT_MAX, *most, trimmed);

		if (strlen(text) <= limit)
			return text;
		free(text);
	}
	/* Even the shortest lists are too long, so take whole blocks from the top for as long as they fit. */
	for (int count = 1; count < cJSON_GetArraySize(outline); count++) {
		SCOPED(str) char *text = render_trimmed(outline, count, 6, trimmed);

		if (strlen(text) >= limit)
			break;
		str_assign(&best, text);
	}
	return best;
}

char *markdown_progress(const cJSON *status)
{
	const cJSON *progress = json_get(status, "progress"), *series = json_get(status, "series");
	SCOPED(json) cJSON *blocks = cJSON_CreateArray();
	struct buf text = { 0 };

	block_heading(blocks, 3, "Campaign {id} `{name}`: {state} `{reason}`", status);
	if (json_int(progress, "total", 0))
		block_item(blocks, "Run {run}: {done} of {total} test%p done (%f)", progress,
			   share_of(json_num(progress, "done", 0), json_num(progress, "total", 0)));
	else
		block_item(blocks, "The total is not known yet");
	block_item(blocks, "Latest results: {counts?:counts}", status);
	if (json_str(status, "unfinished"))
		block_item(blocks, "They are partial: {unfinished}", status);
	if (json_int(json_get(status, "provisional_failures"), "count", 0))
		block_item(blocks, "Failed, with no verdict yet: {provisional_failures.count}", status);
	if (json_count(status, "session_failures"))
		block_item(blocks, "Failures outside the tests: {session_failures:count}", status);
	JSON_EACH(kind, json_get(series, "examples"))
		block_item(blocks, "Since the previous night, %s: %d `{:list}`", kind, kind->string,
			   json_int(series, kind->string, 0));
	if (json_get(series, "red_since"))
		block_item(blocks, "Regressions: {regressions}, since night {red_since}", series);
	block_item(blocks, "Time: {active_seconds:time} active, {wall_seconds:time} by the wall clock", status);
	if (json_get(status, "eta"))
		block_item(blocks,
			   "ETA: {finish.point} (from {finish.fast} to {finish.conservative}), "
			   "after {active_seconds.point:time} more of testing; {confidence} confidence",
			   json_get(status, "eta"));
	markdown_of_outline(blocks, &text);
	return buf_take(&text);
}
