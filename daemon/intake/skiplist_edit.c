/* Turns the changes of a list's entries into splices of its text. */
#include "common/text_splice.h"
#include "daemon/intake/idlist.h"
#include "daemon/intake/keywords.h"
#include "daemon/intake/skiplist_narrow.h"
#include "daemon/intake/skiplist_write.h"

struct editor {
	const struct skiplist *list;
	const char *text;
	struct skip_change *changes;
	bool *goes; /* For each entry, whether it leaves the file. */
	struct splice *splices;
	size_t splice_count;
};

void skip_change_drop(struct skip_change *change)
{
	strv_drop(&change->skipped);
	strv_drop(&change->freed);
	strv_drop(&change->replacements);
}

static void editor_drop(struct editor *editor)
{
	ARRAY_EACH(splice, editor->splices, editor->splice_count)
		free(splice->text);
	free(editor->splices);
	free(editor->goes);
}

static void replace(struct editor *editor, struct text_span span, const char *text)
{
	*ARRAY_PUSH(editor->splices, editor->splice_count) =
		(struct splice){ .start = span.start, .end = span.end, .text = xstrdup(text) };
}

static void add_span(const struct editor *editor, size_t start, size_t end, struct buf *out)
{
	buf_add(out, editor->text + start, end - start);
}

static size_t before_blanks(const struct editor *editor, size_t at)
{
	while (at && isblank((unsigned char)editor->text[at - 1]))
		at--;
	return at;
}

static size_t after_blanks(const struct editor *editor, size_t at)
{
	return at + strspn(editor->text + at, " \t");
}

static size_t line_end(const struct editor *editor, size_t at)
{
	return at + strcspn(editor->text + at, "\n");
}

static bool starts_line(const struct editor *editor, size_t at)
{
	at = before_blanks(editor, at);
	return !at || editor->text[at - 1] == '\n';
}

/* Removes the span, but for the lines in it that are only a comment. */
static void cut(struct editor *editor, struct text_span span)
{
	SCOPED(buf) struct buf kept = { 0 };
	bool takes_whole_lines = !span.start || editor->text[span.start - 1] == '\n';

	for (size_t at = span.start; at < span.end; at++) {
		if (editor->text[at] != '\n' || editor->text[after_blanks(editor, at + 1)] != '#' || at + 1 == span.end)
			continue;
		buf_puts(&kept, kept.len || takes_whole_lines ? "" : "\n");
		add_span(editor, at + 1, line_end(editor, at + 1), &kept);
		buf_putc(&kept, '\n');
	}
	replace(editor, span, buf_str(&kept));
}

/* Removes entries that need no separator, with their line if they have it to themselves. */
static void cut_with_blanks(struct editor *editor, struct text_span span)
{
	size_t after = after_blanks(editor, span.end), end = line_end(editor, span.end);
	bool is_last = after == end || editor->text[after] == '#';

	if (starts_line(editor, span.start) && is_last)
		span = (struct text_span){ before_blanks(editor, span.start), end + (editor->text[end] == '\n') };
	else if (is_last || strchr(")]}", editor->text[after]))
		span.start = before_blanks(editor, span.start);
	else
		span.end = after;
	cut(editor, span);
}

/* Removes the entries from `first` to `last`, with the separator before them, or else with the one after them. */
static void cut_with_separator(struct editor *editor, size_t first, size_t last)
{
	const struct skiplist *list = editor->list;
	struct text_span span = { list->entries[first].whole.start, list->entries[last].whole.end };

	if (first)
		span.start = list->entries[first - 1].whole.end;
	else if (last + 1 < list->count)
		span.end = list->entries[last + 1].whole.start;
	else if (list->format == SKIPLIST_K)
		span = list->expression;
	else
		while (span.start && isspace((unsigned char)editor->text[span.start - 1]))
			span.start--;
	cut(editor, span);
}

/* Whether there is a comment between the neighbours of these entries of a -k expression, or after its last entry. */
static bool is_near_comment(const struct editor *editor, size_t first, size_t last)
{
	const struct skip_entry *entries = editor->list->entries;
	size_t start = first ? entries[first - 1].whole.end : entries[first].whole.start;
	size_t end = last + 1 < editor->list->count ? entries[last + 1].whole.start
						    : line_end(editor, entries[last].whole.end);

	return memchr(editor->text + start, '#', end - start) != NULL;
}

/* The "and" or "or" that follows an entry of a -k expression. */
static struct text_span operator_after(const struct editor *editor, size_t position)
{
	const char *word = keywords_skip_blanks(editor->text + editor->list->entries[position].whole.end);
	size_t start = (size_t)(word - editor->text);

	return (struct text_span){ start, start + keywords_word_length(word) };
}

/* A comment belongs to the entry on its line, so an operator on a neighbour's line is cut out by itself. */
static void cut_among_comments(struct editor *editor, size_t first, size_t last)
{
	const struct skiplist *list = editor->list;
	struct text_span span = { list->entries[first].whole.start, list->entries[last].whole.end };
	bool is_last = last + 1 == list->count;

	if (!first && is_last)
		span = list->expression;
	else if (first && after_blanks(editor, operator_after(editor, first - 1).end) == span.start)
		span.start = operator_after(editor, first - 1).start;
	else if (!is_last && after_blanks(editor, span.end) == operator_after(editor, last).start)
		span.end = operator_after(editor, last).end;
	else
		cut_with_blanks(editor, operator_after(editor, first ? first - 1 : last));
	cut_with_blanks(editor, span);
}

/* Whether something stands between two entries, and none after the last: "and", a comma, or a shell's backslash. */
static bool has_separators(const struct skiplist *list)
{
	return list->format == SKIPLIST_K || list->format == SKIPLIST_DISABLED_TESTS ||
	       (list->format == SKIPLIST_DESELECT && strstr(buf_str(&list->text), " \\\n"));
}

static void remove_entries(struct editor *editor)
{
	const struct skiplist *list = editor->list;
	bool is_separated = has_separators(list);

	for (size_t first = 0; first < list->count; first++) {
		size_t last = first;

		if (!editor->goes[first])
			continue;
		while (last + 1 < list->count && editor->goes[last + 1] &&
		       (is_separated ||
			after_blanks(editor, list->entries[last].whole.end) == list->entries[last + 1].whole.start))
			last++;
		struct text_span span = { list->entries[first].whole.start, list->entries[last].whole.end };

		if (list->format == SKIPLIST_IDS)
			replace(editor, span, "");
		else if (list->format == SKIPLIST_K && is_near_comment(editor, first, last))
			cut_among_comments(editor, first, last);
		else if (is_separated)
			cut_with_separator(editor, first, last);
		else
			cut_with_blanks(editor, span);
		first = last;
	}
}

/* In Python, ("a", "b") must become ("b",), since ("b") is a string. */
static void keep_tuples(struct editor *editor)
{
	const struct skiplist *list = editor->list;

	for (size_t last = 1; last < list->count; last++) {
		const struct skip_entry *entry = &list->entries[last];
		size_t first = last;

		if (editor->goes[last] || entry->whole.end != entry->name.end ||
		    editor->text[entry->group.start] != '(')
			continue;
		while (first && editor->goes[first - 1] && list->entries[first - 1].group.start == entry->group.start)
			first--;
		if (first < last && (!first || list->entries[first - 1].group.start != entry->group.start))
			replace(editor, (struct text_span){ entry->name.end, entry->name.end }, ",");
	}
}

/* In a plain list, an id that needs double quotes also needs a comment after it. */
static void add_id(const struct editor *editor, const struct skip_entry *entry, const char *id, struct buf *out)
{
	char delimiter = editor->list->delimiter;
	bool needs_quotes =
		delimiter ? strpbrk(id, (char[]){ delimiter, '"', '\n', '\0' }) != NULL : idlist_needs_quotes(id);

	if (needs_quotes || editor->text[entry->name.start] == '"')
		idlist_add_quoted(out, id);
	else
		buf_puts(out, id);
	if (needs_quotes && !delimiter && editor->text[after_blanks(editor, entry->name.end)] != '#')
		buf_puts(out, "  #");
}

/* Appends a new entry in the style of the one that it replaces. */
static void add_replacement(const struct editor *editor, const struct skip_entry *entry, const char *text,
			    struct buf *out)
{
	const struct skiplist *list = editor->list;
	const char *old = editor->text + entry->name.start;

	if (list->format == SKIPLIST_DESELECT) {
		buf_puts(out, str_starts(old, "--deselect ") ? "--deselect " : "--deselect=");
		skiplist_add_word(out, text);
	} else if (list->format == SKIPLIST_IDS) {
		add_id(editor, entry, text, out);
	} else if (list->format == SKIPLIST_K) {
		buf_puts(out, text);
	} else if (*old == '\'' && !strpbrk(text, "'\\\n")) {
		buf_printf(out, "'%s'", text);
	} else {
		skiplist_add_string(out, text);
	}
}

/* Appends what goes between two replacements: the rest of the entry with its comment, a separator, and its beginning.
 */
static void add_between(const struct editor *editor, const struct skip_entry *entry, struct buf *out)
{
	enum skiplist_format format = editor->list->format;
	bool has_own_line = starts_line(editor, entry->whole.start);

	if (format == SKIPLIST_IDS || format == SKIPLIST_DISABLED_TESTS)
		add_span(editor, entry->name.end, entry->whole.end, out);
	if (format == SKIPLIST_IDS) {
		buf_puts(out, str_ends(out->data, "\n") ? "" : "\n");
	} else if (format == SKIPLIST_K) {
		buf_puts(out, entry->whole.start < entry->name.start ? " and " : " or ");
	} else {
		buf_puts(out, format != SKIPLIST_DESELECT                    ? ","
			      : has_own_line && has_separators(editor->list) ? " \\"
									     : "");
		if (has_own_line && editor->text[after_blanks(editor, entry->whole.end)] == '#')
			add_span(editor, entry->whole.end, line_end(editor, entry->whole.end), out);
		buf_putc(out, has_own_line ? '\n' : ' ');
		if (has_own_line)
			add_span(editor, before_blanks(editor, entry->whole.start), entry->whole.start, out);
	}
	add_span(editor, entry->whole.start, entry->name.start, out);
}

static void narrow(struct editor *editor, const struct skip_entry *entry, struct skip_change *change)
{
	SCOPED(buf) struct buf text = { 0 };

	skiplist_narrow(editor->list, entry, change);
	STRV_EACH(replacement, &change->replacements) {
		if (text.len)
			add_between(editor, entry, &text);
		add_replacement(editor, entry, replacement, &text);
	}
	change->is_made = text.len > 0;
	if (change->is_made)
		replace(editor, entry->name, text.data);
}

/* If an entry of PyTorch's also holds on other platforms, returns its list with only those. The caller frees it. */
static char *other_platforms(const struct skip_entry *entry, struct skip_platform platform)
{
	SCOPED(buf) struct buf names = { 0 };
	bool names_another = false;

	STRV_EACH(name, &entry->platforms) {
		enum platform_answer answer = skiplist_pytorch_platform(name, platform);

		names_another |= answer == PLATFORM_ELSEWHERE;
		if (answer == PLATFORM_HERE)
			continue;
		buf_puts(&names, names.len ? ", " : "");
		skiplist_add_string(&names, name);
	}
	return names_another ? xasprintf("[%s]", names.data) : NULL;
}

static void change_entry(struct editor *editor, size_t position, struct skip_platform platform)
{
	const struct skiplist *list = editor->list;
	const struct skip_entry *entry = &list->entries[position];
	struct skip_change *change = &editor->changes[position];

	strv_drop(&change->replacements);
	change->replacements = (struct strv){ 0 };
	change->is_made = false;
	if (change->action == SKIP_KEEP || !skiplist_applies(list, entry, platform))
		return;
	SCOPED(str) char *others = list->format == SKIPLIST_DISABLED_TESTS ? other_platforms(entry, platform) : NULL;

	if (change->action == SKIP_NARROW) {
		if (!others)
			narrow(editor, entry, change);
		return;
	}
	if (others)
		replace(editor, entry->group, others);
	editor->goes[position] = !others;
	change->is_made = true;
}

/* The file is the user's only copy, so the new one is read back before anybody may write it. */
static int check_result(const struct editor *editor, const struct buf *bytes, struct err *e)
{
	const struct skiplist *list = editor->list;
	SCOPED(skiplist) struct skiplist edited = { 0 };
	size_t expected = 0;

	for (size_t i = 0; i < list->count; i++)
		expected += editor->changes[i].replacements.count ? editor->changes[i].replacements.count
								  : !editor->goes[i];
	if (skiplist_parse(&edited, bytes, list->path, e) < 0)
		return err_input(e, "the list is left as it is, since it could not be read after the change: %s",
				 e->msg);
	/* What is left of "not (a or b)" may be read as more entries or fewer, and still means the same. */
	if (edited.count != expected && list->format != SKIPLIST_K)
		return err_input(e, "%s is left as it is, since the change would give it %zu entries in place of %zu",
				 list->path, edited.count, expected);
	return 0;
}

int skiplist_edit(const struct skiplist *list, struct skip_change *changes, struct skip_platform platform,
		  struct buf *out, struct err *e)
{
	SCOPED(editor) struct editor editor = { .list = list,
						.text = buf_str(&list->text),
						.changes = changes,
						.goes = xcalloc(list->count + 1, sizeof(bool)) };
	SCOPED(buf) struct buf bytes = { 0 };

	for (size_t i = 0; i < list->count; i++)
		change_entry(&editor, i, platform);
	remove_entries(&editor);
	if (list->format == SKIPLIST_THEROCK || list->format == SKIPLIST_INTEL)
		keep_tuples(&editor);
	if (text_splice(&list->bytes, editor.splices, editor.splice_count, &bytes, e) < 0)
		return err_input(e, "%s: %s", list->path, e->msg);
	if (check_result(&editor, &bytes, e) < 0)
		return -1;
	buf_add(out, buf_str(&bytes), bytes.len);
	return 0;
}
