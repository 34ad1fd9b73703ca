/*
 * Reads the lists that are Python source: the literals that are assigned to a variable with "skip" in its name.
 *
 * TheRock:  skip_tests = { SECTION: { MODULE: [NAME, ...] } }
 * Intel:    skip_dict = { FILE: (NAME, ...) },  or  skip_list = (NAME, ...)  and then  launch_test(FILE, skip_list)
 */
#include "common/index.h"
#include "common/text.h"
#include "daemon/intake/keywords.h"
#include "daemon/intake/python_tokens.h"
#include "daemon/intake/skiplist_readers.h"

enum { MOST_REASON_BYTES = 400, MOST_WARNINGS = 50 };

struct reader {
	struct skiplist *list;
	const struct python_token *at;
	struct string_index lists; /* The variables that have been assigned a literal. */
	bool has_list;

	/* Intel's variable whose entries, from `first_unplaced` on, wait for the statement that names their file. */
	char *variable;
	size_t first_unplaced;
};

/* The keys of the dicts around a value. */
struct place {
	const char *outer_key;
	int depth;
};

static bool take(struct reader *reader, const char *text)
{
	bool is_there = python_token_is(reader->at, text);

	reader->at += is_there;
	return is_there;
}

static bool is_one_of(const struct python_token *token, const char *symbols)
{
	return token->kind == PYTHON_SYMBOL && strchr(symbols, *token->start);
}

static bool ends_statement(const struct python_token *token)
{
	return token->kind == PYTHON_NEWLINE || token->kind == PYTHON_END;
}

/* Returns the next of these symbols that is not in further brackets, or the end of the brackets or the statement. */
static const struct python_token *find_symbol(const struct python_token *token, const char *symbols)
{
	for (int depth = 0; token->kind != PYTHON_END; token++) {
		if (!depth && (is_one_of(token, symbols) || is_one_of(token, ")]}") || ends_statement(token)))
			break;
		depth += is_one_of(token, "([{") - is_one_of(token, ")]}");
	}
	return token;
}

static int refuse(const struct reader *reader, struct err *e)
{
	return err_input(e, "%s, line %d: cannot read '%.*s' without running the file; write the list as plain strings",
			 reader->list->path, reader->at->line, (int)fmin(60, (double)strcspn(reader->at->start, "\n")),
			 reader->at->start);
}

static void warn(struct reader *reader, int line, const char *text, const char *problem)
{
	if (reader->list->warnings.count < MOST_WARNINGS)
		strv_push_owned(&reader->list->warnings,
				xasprintf("%s, line %d: '%.200s' %s", reader->list->path, line, text, problem));
}

/* Joins the comment at `at` and, if `follows_on`, those on the next lines. The caller frees the result. */
static char *read_comments(const char *at, bool follows_on)
{
	SCOPED(buf) struct buf joined = { 0 };
	char reason[MOST_REASON_BYTES];

	for (; *at == '#' && joined.len < sizeof reason; at += follows_on ? strspn(at, " \t\n") : 0) {
		at += strspn(at, "# \t");
		buf_puts(&joined, joined.len && *at != '\n' ? " " : "");
		buf_add(&joined, at, strcspn(at, "\n"));
		at += strcspn(at, "\n");
	}
	str_copy(reason, sizeof reason, buf_str(&joined));
	return xstrdup(str_or(str_trim(reason), NULL));
}

/* Reads one string, which may be in brackets of its own. `reason` is that of the comments above it. */
static int read_name(struct reader *reader, const char *reason, struct place place, struct err *e)
{
	struct skiplist *list = reader->list;
	const struct python_token *first = reader->at;
	SCOPED(buf) struct buf name = { 0 };
	bool is_bracketed = take(reader, "(");
	int strings = 0;

	for (; reader->at->kind == PYTHON_STRING; reader->at++, strings++)
		if (!python_string_value(reader->at, &name))
			return refuse(reader, e);
	if (!strings || (is_bracketed && !take(reader, ")")) || !is_one_of(reader->at, ",)]}"))
		return refuse(reader, e);
	struct text_span span = span_of(list, first->start, reader->at[-1].end);
	struct skip_entry *entry = skiplist_add(list, SKIP_BY_KEYWORDS, buf_str(&name), span, e);

	if (!entry)
		return -1;
	if (take(reader, ","))
		entry->whole = span_of(list, first->start, reader->at[-1].end);
	const char *after = reader->at[-1].end + strspn(reader->at[-1].end, " \t");

	entry->reason = *after == '#' ? read_comments(after, false) : xstrdup(reason);
	if (list->format == SKIPLIST_INTEL)
		entry->pattern.scope = xstrdup(place.outer_key);
	else if (place.outer_key)
		strv_push(&entry->platforms, place.outer_key);
	if (strings > 1 && !is_bracketed)
		warn(reader, first->line, entry->text, "is several strings that Python joins: is a comma missing?");
	else if (!keywords_are_valid(entry->text))
		warn(reader, first->line, entry->text, "is not something that -k takes, and matches no test");
	return 0;
}

/* Reads a list, tuple or set. A comment is the reason of all the names that follow it. */
static int read_names(struct reader *reader, struct place place, struct err *e)
{
	const struct python_token *open = reader->at++;
	SCOPED(str) char *reason = NULL;
	size_t first = reader->list->count;

	while (!is_one_of(reader->at, ")]}")) {
		if (reader->at->comments)
			str_assign_owned(&reason, read_comments(reader->at->comments, true));
		if (read_name(reader, reason, place, e) < 0)
			return -1;
	}
	for (size_t i = first; i < reader->list->count; i++)
		reader->list->entries[i].group = span_of(reader->list, open->start, reader->at->end);
	reader->at++;
	return 0;
}

/* Intel's keys may begin with a folder that a variable holds. Only what follows that is known. */
static int read_key(struct reader *reader, struct buf *key, struct err *e)
{
	const struct python_token *colon = find_symbol(reader->at, ":,");

	if (!python_token_is(colon, ":") || colon[-1].kind != PYTHON_STRING)
		return refuse(reader, e);
	bool is_whole = python_string_value(colon - 1, key) && colon == reader->at + 1;

	if (!is_whole && reader->list->format != SKIPLIST_INTEL)
		return refuse(reader, e);
	if (!is_whole && key->len) {
		const char *field_end = strrchr(key->data, '}'), *known = field_end ? field_end + 1 : key->data;

		buf_consume(key, (size_t)(known - key->data) + strspn(known, "/"));
	}
	reader->at = colon + 1;
	return 0;
}

static int read_value(struct reader *reader, struct place place, struct err *e);

/* Of a key that is given twice, Python keeps the last value. The others' entries lose their pattern, and go later. */
static int read_dict(struct reader *reader, struct place place, struct err *e)
{
	SCOPED(string_index) struct string_index firsts = { 0 };
	SCOPED(string_index) struct string_index ends = { 0 };
	struct skiplist *list = reader->list;

	for (reader->at++; !take(reader, "}"); take(reader, ",")) {
		SCOPED(buf) struct buf key = { 0 };
		int line = reader->at->line;

		if (read_key(reader, &key, e) < 0)
			return -1;
		size_t *first = string_index_at(&firsts, buf_str(&key)), *end = string_index_at(&ends, buf_str(&key));
		struct place inside = { .outer_key = place.depth ? place.outer_key : buf_str(&key),
					.depth = place.depth + 1 };

		if (*first < *end)
			warn(reader, line, buf_str(&key), "is given twice, so Python ignores its earlier entries");
		for (size_t i = *first; i < *end; i++)
			str_assign(&list->entries[i].pattern.text, NULL);
		*first = list->count;
		if (read_value(reader, inside, e) < 0)
			return -1;
		*end = list->count;
		if (!is_one_of(reader->at, ",}"))
			return refuse(reader, e);
	}
	return 0;
}

static bool is_dict(const struct python_token *token)
{
	return python_token_is(token, "{") && python_token_is(find_symbol(token + 1, ":,"), ":");
}

static int read_value(struct reader *reader, struct place place, struct err *e)
{
	do {
		int status = 0;

		if (is_dict(reader->at)) {
			/* Only TheRock has one dict in another, whatever its variable is called. */
			if (place.depth == 1 && !reader->list->count)
				reader->list->format = SKIPLIST_THEROCK;
			status = read_dict(reader, place, e);
		} else if (is_one_of(reader->at, "([{")) {
			status = read_names(reader, place, e);
		} else if (!take(reader, "None")) {
			status = refuse(reader, e);
		}
		if (status < 0)
			return -1;
	} while (take(reader, "+"));
	return 0;
}

/* A statement such as launch_test("test_ops.py", skip_list) says which file the variable's entries are for. */
static void place_entries(struct reader *reader, const struct python_token *end)
{
	SCOPED(buf) struct buf file = { 0 };
	bool names_variable = false;

	for (const struct python_token *token = reader->at; reader->variable && token < end; token++) {
		names_variable |= python_token_is(token, reader->variable);
		if (token->kind == PYTHON_STRING && !str_ends(file.data, ".py")) {
			buf_truncate(&file, 0);
			python_string_value(token, &file);
		}
	}
	if (!names_variable || !str_ends(file.data, ".py"))
		return;
	for (; reader->first_unplaced < reader->list->count; reader->first_unplaced++) {
		struct skip_pattern *pattern = &reader->list->entries[reader->first_unplaced].pattern;

		if (!pattern->scope)
			pattern->scope = xstrdup(file.data);
	}
}

static int read_statement(struct reader *reader, struct err *e)
{
	const struct python_token *first = reader->at, *end = find_symbol(first, ""), *equals = find_symbol(first, "=");
	SCOPED(str) char *name =
		xstrndup(first->start, first->kind == PYTHON_WORD ? (size_t)(first->end - first->start) : 0);
	bool is_therock = str_equal(name, "skip_tests");
	bool assigns = strcasestr(name, "skip") && equals < end && is_one_of(first + 1, ":+=");
	bool assigns_literal = assigns && is_one_of(equals + 1, "([{");
	bool extends =
		assigns && !assigns_literal && (python_token_is(equals - 1, "+") || python_token_is(equals + 1, name));

	/* What a statement such as skip_tests["common"].update(...) or skip_list += more does would go unnoticed. */
	if ((is_therock || string_index_get(&reader->lists, name)) && (extends || is_one_of(first + 1, "[.|")))
		return refuse(reader, e);
	if (is_therock && assigns && !is_one_of(equals + 1, "{"))
		return refuse(reader, e);
	if (assigns_literal) {
		if (is_therock)
			reader->list->format = SKIPLIST_THEROCK;
		if (!python_token_is(equals - 1, "+"))
			reader->first_unplaced = reader->list->count;
		str_assign(&reader->variable, name);
		*string_index_at(&reader->lists, name) = 1;
		reader->has_list = true;
		reader->at = equals + 1;
		if (read_value(reader, (struct place){ 0 }, e) < 0)
			return -1;
		if (reader->at != end)
			return refuse(reader, e);
	} else if (reader->list->format == SKIPLIST_INTEL) {
		place_entries(reader, end);
	}
	reader->at = end + (end->kind != PYTHON_END);
	return 0;
}

int skiplist_read_python(struct skiplist *list, struct err *e)
{
	SCOPED(python_tokens) struct python_tokens tokens = { 0 };
	int status = python_tokenize(buf_str(&list->text), list->path, &tokens, e);
	struct reader reader = { .list = list, .at = tokens.items };
	/* Intel keeps each platform's entries in a file of their own. */
	bool is_for_windows = str_starts(basename(list->path), "skip_list_win");
	size_t kept = 0;

	list->format = SKIPLIST_INTEL;
	while (status == 0 && reader.at->kind != PYTHON_END)
		status = read_statement(&reader, e);
	free(reader.variable);
	string_index_drop(&reader.lists);
	ARRAY_EACH(entry, list->entries, list->count) {
		if (is_for_windows && list->format == SKIPLIST_INTEL)
			strv_push(&entry->platforms, "windows");
		if (entry->pattern.text)
			list->entries[kept++] = *entry;
		else
			skip_entry_drop(entry);
	}
	list->count = kept;
	if (status == 0 && !reader.has_list)
		return err_input(e, "%s is Python, but assigns no list of tests to skip_tests, skip_dict or skip_list",
				 list->path);
	return status;
}
