/* The readers of all formats but Python's, and what all readers share. */
#include "daemon/intake/skiplist_readers.h"

#include "common/regex.h"
#include "daemon/intake/idlist.h"
#include "daemon/intake/keywords.h"
#include "proto/jsonfile.h"
#include "proto/limits.h"

long skiplist_line_at(const struct skiplist *list, const char *place)
{
	const struct skip_entry *last = list->count ? &list->entries[list->count - 1] : NULL;
	long line = last ? last->line : 1;

	for (const char *at = buf_str(&list->text) + (last ? last->whole.start : 0); at < place; at++)
		line += *at == '\n';
	return line;
}

struct skip_entry *skiplist_add(struct skiplist *list, enum skip_syntax syntax, const char *text,
				struct text_span whole, struct err *e)
{
	long line = skiplist_line_at(list, buf_str(&list->text) + whole.start);

	if (list->count >= MAX_LISTED_IDS || strlen(text) > MAX_NODEID_BYTES) {
		err_format(e, ERR_INPUT, "%s, line %ld: beyond the limit of %d ids of %d bytes each", list->path, line,
			   MAX_LISTED_IDS, MAX_NODEID_BYTES);
		return NULL;
	}
	struct skip_entry *entry = ARRAY_PUSH(list->entries, list->count);

	*entry = (struct skip_entry){ .text = xstrdup(text),
				      .line = line,
				      .pattern = { .syntax = syntax, .text = xstrdup(text) },
				      .whole = whole,
				      .name = whole };
	return entry;
}

void skip_entry_drop(struct skip_entry *entry)
{
	free(entry->text);
	free(entry->reason);
	strv_drop(&entry->platforms);
	skip_pattern_drop(&entry->pattern);
}

/* Finds the id's cell in a row, with its quotes. Returns an empty span if the id is not spelled there as it was read.
 */
static struct text_span find_id(const struct skiplist *list, struct text_span row, const char *id)
{
	const char *start = list->text.data + row.start, *end = list->text.data + row.end;
	SCOPED(buf) struct buf quoted = { 0 };

	idlist_add_quoted(&quoted, id);
	const char *at = memmem(start, row.end - row.start, quoted.data, quoted.len);

	if (at)
		return span_of(list, at, at + quoted.len);
	for (at = start; at < end && (at = memmem(at, (size_t)(end - at), id, strlen(id))); at++) {
		const char *after = at + strlen(id), *before = at;

		while (before > start && before[-1] == ' ')
			before--;
		after += strspn(after, " ");
		if (!list->delimiter || ((before == start || before[-1] == list->delimiter) &&
					 (after >= end || *after == '\n' || *after == list->delimiter)))
			return span_of(list, at, at + strlen(id));
	}
	return (struct text_span){ 0 };
}

/* Intel's Triton writes FUNCTION[r"REGEX"]@regexp. */
static int read_regexp(const struct skiplist *list, struct skip_entry *entry, struct err *e)
{
	const char *open = strstr(entry->text, "[r\"");
	const char *close = entry->text + strlen(entry->text) - strlen(IDLIST_REGEXP_END);
	SCOPED(str) char *place = xasprintf("%s, line %ld", list->path, entry->line);

	if (!open || open + strlen("[r\"") > close)
		return err_input(e, "%s: write a regex for parameters as TEST[r\"REGEX\"]@regexp", place);
	entry->pattern.syntax = SKIP_BY_PARAMETERS;
	entry->pattern.scope = xstrndup(entry->text, (size_t)(open - entry->text));
	open += strlen("[r\"");
	str_assign_owned(&entry->pattern.text, xstrndup(open, (size_t)(close - open)));
	SCOPED(regex) struct regex *regex = regex_compile(entry->pattern.text, place, e);

	return regex ? 0 : -1;
}

static const char *after_lines(const char *at, long count)
{
	for (; count > 0 && *at; count--) {
		at += strcspn(at, "\n");
		at += *at == '\n';
	}
	return at;
}

int skiplist_read_ids(struct skiplist *list, struct err *e)
{
	SCOPED(json) cJSON *rows = cJSON_CreateArray();
	const char *at = buf_str(&list->text);
	long line = 1;

	if (idlist_parse(at, list->path, rows, &list->delimiter, e) < 0)
		return -1;
	JSON_EACH(row, rows) {
		at = after_lines(at, json_int(row, "line", 0) - line);
		line = json_int(row, "line", 0);
		struct text_span whole = span_of(list, at, after_lines(at, json_int(row, "lines", 1)));
		struct skip_entry *entry = skiplist_add(list, SKIP_BY_ID, json_str(row, "node"), whole, e);

		if (!entry || (str_ends(entry->text, IDLIST_REGEXP_END) && read_regexp(list, entry, e) < 0))
			return -1;
		entry->reason = xstrdup(json_str(row, "reason"));
		entry->name = find_id(list, whole, entry->text);
	}
	return 0;
}

static const char *skip_shell_blanks(const char *at)
{
	while (str_starts(at = keywords_skip_blanks(at), "\\\n"))
		at += 2;
	return at;
}

/*
 * Reads a word as a shell does, and returns its end, or NULL if a quote is left open. The same arguments may be meant
 * for pytest's @FILE, which takes each line as it is, so nothing is special between brackets that are not quoted.
 */
static const char *read_shell_word(const char *at, struct buf *word)
{
	char quote = 0;
	int brackets = 0;

	for (;
	     *at && (quote || !(*at == '\n' || (!brackets && (isblank((unsigned char)*at) || str_starts(at, "\\\n")))));
	     at++) {
		if (!quote && (*at == '[' || (*at == ']' && brackets)))
			brackets += *at == '[' ? 1 : -1;
		if (quote ? *at == quote : !brackets && strchr("'\"", *at))
			quote = quote ? 0 : *at;
		else if (*at == '\\' && at[1] && !brackets && quote != '\'' &&
			 strchr(quote ? "\"\\$`" : " '\"[]()", at[1]))
			buf_putc(word, *++at);
		else
			buf_putc(word, *at);
	}
	return quote ? NULL : at;
}

int skiplist_read_deselect(struct skiplist *list, struct err *e)
{
	for (const char *at = buf_str(&list->text); *(at = skip_shell_blanks(at));) {
		SCOPED(buf) struct buf word = { 0 };
		const char *end = read_shell_word(at, &word);

		if (end && (str_equal(word.data, "--deselect") || str_equal(word.data, "--ignore"))) {
			buf_putc(&word, '=');
			end = read_shell_word(skip_shell_blanks(end), &word);
		}
		if (!end)
			return err_input(e, "%s, line %ld: a quote is never closed", list->path,
					 skiplist_line_at(list, at));
		char *value = word.data && str_starts_any(word.data, "--deselect=|--ignore=")
				      ? strchr(word.data, '=') + 1
				      : NULL;

		if (!value || !*(value = text_trim_pasted(value)) || *value == '-')
			return err_input(e, "%s, line %ld: '%.200s' is not --deselect=TEST or --ignore=PATH",
					 list->path, skiplist_line_at(list, at), buf_str(&word));
		struct skip_entry *entry =
			skiplist_add(list, str_starts(word.data, "--ignore") ? SKIP_BY_ID : SKIP_BY_PREFIX, value,
				     span_of(list, at, end), e);

		if (!entry)
			return -1;
		at = end + strspn(end, " \t");
		SCOPED(str) char *comment = *at == '#' ? xstrndup(at + 1, strcspn(at + 1, "\n")) : NULL;

		entry->reason = comment ? xstrdup(str_or(str_trim(comment), NULL)) : NULL;
	}
	return 0;
}

static int explain_expression(const struct skiplist *list, const char *at, struct err *e)
{
	SCOPED(str) char *rest = text_first_line(at);

	return err_input(
		e, "%s, line %ld: at '%.40s', this is not a -k expression that only skips, such as 'not a and not b'",
		list->path, skiplist_line_at(list, at), str_or(rest, ""));
}

/* Reads "not a and not b", or if `negated` is false "a or b". Returns the end, or NULL. */
static const char *read_operands(struct skiplist *list, const char *at, bool negated, struct err *e)
{
	for (;;) {
		const char *start = keywords_skip_blanks(at), *name = negated ? keywords_after(start, "not") : start;
		const char *end = name ? keywords_operand_end(name = keywords_skip_blanks(name)) : NULL;

		if (!end) {
			explain_expression(list, start, e);
			return NULL;
		}
		SCOPED(str) char *text = xstrndup(name, (size_t)(end - name));
		struct skip_entry *entry = skiplist_add(list, SKIP_BY_KEYWORDS, text, span_of(list, start, end), e);

		if (!entry)
			return NULL;
		entry->name = span_of(list, name, end);
		at = keywords_after(keywords_skip_blanks(end), negated ? "and" : "or");
		if (!at)
			return end;
	}
}

/* If all of the expression is "not (a or b)", returns what follows the bracket. Otherwise returns NULL. */
static const char *inside_of_alternatives(const char *expression)
{
	const char *open = keywords_after(expression, "not"), *at;

	if (!open || *(open = keywords_skip_blanks(open)) != '(')
		return NULL;
	for (const char *next = open + 1; next; next = keywords_after(at, "or")) {
		if (!(at = keywords_operand_end(next)))
			return NULL;
		at = keywords_skip_blanks(at);
	}
	return *at == ')' && !keywords_after(keywords_skip_blanks(at + 1), "and") ? open + 1 : NULL;
}

int skiplist_read_k(struct skiplist *list, struct err *e)
{
	const char *start = keywords_skip_blanks(buf_str(&list->text));

	if (str_starts(start, "-k"))
		start = keywords_skip_blanks(start + 2 + (start[2] == '='));
	const char *quote = *start == '"' || *start == '\'' ? start++ : NULL;

	start = keywords_skip_blanks(start);
	const char *inside = inside_of_alternatives(start), *end = start;

	if (*start && !(quote && *start == *quote))
		end = read_operands(list, inside ? inside : start, !inside, e);
	if (!end)
		return -1;
	if (inside)
		end = keywords_skip_blanks(end) + 1;
	list->expression = span_of(list, start, end);
	end = keywords_skip_blanks(end);
	if (quote && *end != *quote)
		return explain_expression(list, end, e);
	end = keywords_skip_blanks(end + (quote != NULL));
	return *end ? explain_expression(list, end, e) : 0;
}

/* Returns the end of the valid JSON array at `at`, and sets *last_inner to the last array that is an element of it. */
static const char *find_array_end(const struct skiplist *list, const char *at, struct text_span *last_inner)
{
	for (int depth = 0; *at; at++) {
		if (*at == '"')
			at = json_string_end(at + 1);
		else if (*at == '[' && ++depth == 2)
			last_inner->start = span_of(list, at, at).start;
		else if (*at == ']' && --depth == 1)
			last_inner->end = span_of(list, at, at + 1).end;
		if (!depth || !*at)
			break;
	}
	return at + (*at != '\0');
}

int skiplist_read_disabled(struct skiplist *list, struct err *e)
{
	const char *at = buf_str(&list->text);
	SCOPED(json) cJSON *tests = json_parse_file(at, list->path, e);

	if (!tests)
		return -1;
	/* cJSON keeps no positions, so the text is followed alongside its members. */
	JSON_EACH(test, tests) {
		int size = cJSON_IsArray(test) ? cJSON_GetArraySize(test) : 0;
		const cJSON *platforms = size >= 2 ? cJSON_GetArrayItem(test, size - 1) : NULL;
		struct text_span group = { 0 };

		if (!cJSON_IsArray(platforms))
			return err_input(e, "%s: the entry '%.200s' is not [url, [platforms]]", list->path,
					 test->string);
		const char *key = strchrnul(at, '"'), *key_end = *key ? json_string_end(key + 1) : key;

		at = find_array_end(list, strchrnul(key_end, '['), &group);
		struct skip_entry *entry = skiplist_add(list, SKIP_BY_TITLE, test->string, span_of(list, key, at), e);

		if (!entry)
			return -1;
		entry->name = span_of(list, key, key_end + (*key_end != '\0'));
		entry->group = group;
		entry->reason = xstrdup(str_or(cJSON_GetStringValue(cJSON_GetArrayItem(test, size - 2)), NULL));
		json_to_strv(platforms, &entry->platforms);
	}
	return 0;
}
