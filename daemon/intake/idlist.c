#include "daemon/intake/idlist.h"

#include "daemon/import/collected.h"
#include "proto/limits.h"
#include "proto/options.h"

/* A table may have a title or comments above its header, which must be within the first HEADER_WITHIN lines. */
enum { HEADER_WITHIN = 50, MOST_COLUMNS = 16384 };

struct reader {
	const char *at, *name;
	long line;
	char delimiter;                /* It is '\n' for a plain list, or a table of one column. */
	long id_column, reason_column; /* They are -1 if there is none. */
	cJSON *entries;
	size_t entry_count;
};

static const char *after_unicode_spaces(const char *at)
{
	bool is_visible;

	for (size_t length; (length = text_unicode_space(at, &is_visible));)
		at += length;
	return at;
}

static bool line_names_file(const char *line)
{
	size_t length = strcspn(line, "\n");

	return memchr(line, '/', length) || memmem(line, length, "::", 2) || memmem(line, length, ".py", 3);
}

/*
 * Turns the Unicode spaces of pasted text into blanks, and drops those without width, so that the parser sees what the
 * author saw. They are kept where they may be part of an id: among its parameters, and inside the name of its file.
 */
static void add_with_plain_spaces(struct buf *out, const char *text)
{
	static const char edges[] = "\n\t #,;|\"";
	bool may_be_in_file = line_names_file(text), is_visible;
	int open_brackets = 0;

	for (const char *at = text; *at;) {
		const char *end = after_unicode_spaces(at);

		if (end == at) {
			may_be_in_file =
				*at == '\n' ? line_names_file(at + 1) : may_be_in_file && !str_starts(at, "::");
			if (*at == '\n')
				open_brackets = 0;
			else if (*at == '[')
				open_brackets++;
			else if (*at == ']' && open_brackets)
				open_brackets--;
			buf_putc(out, *at++);
			continue;
		}
		/* An id's parameters may hold an unmatched bracket, so a space right after any ']' ends them too. */
		bool is_in_parameters = open_brackets && at[-1] != ']';
		bool is_at_edge = at == text || strchr(edges, at[-1]) || strchr(edges, *end);
		/* Some scripts, and emoji, need a joiner between two of their characters. */
		bool joins = !is_at_edge && at[-1] & 0x80 && *end & 0x80;

		for (size_t length; at < end; at += length) {
			length = text_unicode_space(at, &is_visible);
			if (is_in_parameters || (is_visible ? may_be_in_file && !is_at_edge : joins))
				buf_add(out, at, length);
			else if (is_visible)
				buf_putc(out, ' ');
		}
	}
}

/* Returns false if a quote is never closed. */
static bool read_cell(struct reader *reader, struct buf *cell)
{
	reader->at += strspn(reader->at, " ");
	if (*reader->at == '"') {
		for (reader->at++; *reader->at != '"' || reader->at[1] == '"'; reader->at += 1 + (*reader->at == '"')) {
			if (!*reader->at)
				return false;
			reader->line += *reader->at == '\n';
			buf_putc(cell, *reader->at);
		}
		reader->at++;
	}
	while (*reader->at && *reader->at != '\n' && *reader->at != reader->delimiter)
		buf_putc(cell, *reader->at++);
	return true;
}

static void skip_line(struct reader *reader)
{
	reader->at += strcspn(reader->at, "\n");
	reader->at += *reader->at == '\n';
	reader->line++;
}

static bool read_row(struct reader *reader, struct strv *cells)
{
	for (;; reader->at++) {
		struct buf cell = { 0 };
		bool closed = read_cell(reader, &cell);
		SCOPED(str) char *text = buf_take(&cell);

		if (cells->count < MOST_COLUMNS)
			strv_push(cells, text_trim_pasted(text));
		if (!closed)
			return false;
		if (*reader->at != reader->delimiter || *reader->at == '\n')
			break;
	}
	skip_line(reader);
	return true;
}

/* The index of the cell that is one of `names`, whatever its case and separators; or -1. */
static long find_column(const struct strv *cells, const char *names)
{
	for (size_t i = 0; i < cells->count; i++) {
		SCOPED(buf) struct buf plain = { 0 };

		for (const char *at = cells->items[i]; *(at = after_unicode_spaces(at)); at++)
			if (!strchr(" _-\n'", *at))
				buf_putc(&plain, (char)tolower((unsigned char)*at));
		if (is_choice(names, buf_str(&plain)))
			return (long)i;
	}
	return -1;
}

/* If the line is a header with this delimiter, the reader takes its columns and moves past it. */
static bool read_header(struct reader *reader, char delimiter)
{
	SCOPED(strv) struct strv cells = { 0 };
	struct reader ahead = *reader;

	ahead.delimiter = delimiter;
	if (!read_row(&ahead, &cells))
		return false;
	ahead.id_column = find_column(&cells, "nodeid");
	if (ahead.id_column < 0)
		ahead.id_column = find_column(&cells, "testname");
	if (ahead.id_column < 0)
		return false;
	ahead.reason_column = find_column(&cells, "reason|why|comment|note|notes");
	/* With one column nobody quotes the commas inside ids. */
	if (cells.count == 1)
		ahead.delimiter = '\n';
	*reader = ahead;
	return true;
}

static bool find_header(struct reader *reader)
{
	for (struct reader ahead = *reader; *ahead.at && ahead.line <= HEADER_WITHIN; skip_line(&ahead)) {
		for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
			if (read_header(&ahead, *delimiter)) {
				*reader = ahead;
				return true;
			}
		}
	}
	return false;
}

/* Where the id ends: at a comment or a separator that is not among its parameters. */
static size_t id_length(const char *text)
{
	size_t open = strcspn(text, "["), at = 0;
	/* The name of a ctest test may hold a '#', as a file's may. That of a function or a GoogleTest case cannot. */
	const char *name = str_starts(text, "ctest::") ? NULL : strstr(text, "::");

	for (; text[at]; at++) {
		if (at == open && str_starts(text + at, "[r\"") && strstr(text + at, IDLIST_REGEXP_END))
			return (size_t)(strstr(text + at, IDLIST_REGEXP_END) - text) + strlen(IDLIST_REGEXP_END);
		if (at == open) {
			/* The parameters end at the first bracket that nothing but a comment or separators follows. */
			const char *close = strchr(text + at, ']');

			while (close && close[1 + strspn(close + 1, " \t,;")] &&
			       !(isspace((unsigned char)close[1]) && close[1 + strspn(close + 1, " \t")] == '#'))
				close = strchr(close + 1, ']');
			close = close ? close : strrchr(text + at, ']');
			return close ? (size_t)(close + 1 - text) : strlen(text);
		}
		if (strchr(",;\t", text[at]) || (text[at] == ' ' && text[at + strspn(text + at, " ")] == '#') ||
		    (text[at] == '#' && name && text + at > name))
			break;
	}
	return at;
}

/* Refuses what is more likely a remark, or a part of an id, than an id. */
static int check_id(const struct reader *reader, long line, const char *id, struct err *e)
{
	const char *bracket = strstr(id, "::") ? strchr(strstr(id, "::"), '[') : NULL;
	SCOPED(str) char *stem = xstrndup(id, bracket ? (size_t)(bracket - id) : strlen(id));
	const char *name = strstr(stem, "::");
	bool is_path = str_ends(stem, ".py") || (strchr(stem, '/') && !strchr(stem, ' '));
	/* In a table, a remark has a column of its own, so a space there is part of the test's name. */
	bool may_have_spaces = str_starts(id, "ctest::") || reader->delimiter != '\n';

	if (name ? (strchr(name, ' ') && !may_have_spaces) || name == stem : !is_path)
		return err_input(e,
				 "%s, line %ld: '%.200s' is not a test id, such as test/test_a.py::Class::test_x; "
				 "start a comment with #, and give a table a test_name or nodeid column",
				 reader->name, line, id);
	if (bracket && !str_ends(id, "]") && !str_ends(id, IDLIST_REGEXP_END))
		return err_input(
			e,
			"%s, line %ld: '%.200s' ends inside its parameters: put an id that holds a separator in double quotes",
			reader->name, line, id);
	return 0;
}

static int add_unchecked_entry(struct reader *reader, long line, const char *id, const char *reason, struct err *e)
{
	if (strlen(id) > MAX_NODEID_BYTES || ++reader->entry_count > MAX_LISTED_IDS)
		return err_input(e, "%s, line %ld: beyond the limit of %d ids of %d bytes each", reader->name, line,
				 MAX_LISTED_IDS, MAX_NODEID_BYTES);
	cJSON *entry = json_push_object(reader->entries);

	/* Our own CSV has a quote before anything that a spreadsheet would take for a formula. */
	json_set_str(entry, "node", id + (*id == '\'' && id[1] && strchr("=+-@", id[1])));
	json_set_int(entry, "line", line);
	if (reader->line > line + 1)
		json_set_int(entry, "lines", reader->line - line);
	if (str_or(reason, NULL))
		json_set_str(entry, "reason", reason);
	return 0;
}

static int add_entry(struct reader *reader, long line, const char *id, const char *reason, struct err *e)
{
	return check_id(reader, line, id, e) < 0 ? -1 : add_unchecked_entry(reader, line, id, reason, e);
}

/*
 * In a line such as `"a.yaml::sum, of two"  # why`, the id is taken as it is. The comment has to be there, because a
 * spreadsheet puts quotes around a whole line, remarks included. Returns what follows the #, or NULL for any other
 * line.
 */
static const char *read_quoted_id(const char *at, struct buf *id)
{
	at += strspn(at, " ");
	if (*at != '"')
		return NULL;
	for (at++; *at != '"' || at[1] == '"'; at += 1 + (*at == '"')) {
		if (!*at || *at == '\n')
			return NULL;
		buf_putc(id, *at);
	}
	at += 1 + strspn(at + 1, " \t");
	return id->len && *at == '#' ? at + 1 : NULL;
}

static int add_quoted_entry(struct reader *reader, const char *id, const char *comment, struct err *e)
{
	SCOPED(str) char *reason = xstrndup(comment, strcspn(comment, "\n"));
	long line = reader->line;

	skip_line(reader);
	return add_unchecked_entry(reader, line, id, text_trim_pasted(reason), e);
}

static int add_plain_entry(struct reader *reader, long line, char *text, struct err *e)
{
	size_t length = id_length(text);
	SCOPED(str) char *id = xstrndup(text, length);
	char *rest = text + length + strspn(text + length, " \t,;");

	if (*rest && *rest != '#')
		return err_input(
			e,
			"%s, line %ld: '%.200s' has several columns: add a header row with test_name or nodeid, "
			"or put # before a comment",
			reader->name, line, text);
	return length ? add_entry(reader, line, text_trim_pasted(id), text_trim_pasted(rest + (*rest == '#')), e) : 0;
}

static int add_row(struct reader *reader, long line, struct strv *cells, struct err *e)
{
	if (*cells->items[0] == '#' || (size_t)reader->id_column >= cells->count ||
	    find_column(cells, "nodeid|testname") == reader->id_column)
		return 0;
	char *id = cells->items[reader->id_column];
	bool has_reason = reader->reason_column >= 0 && (size_t)reader->reason_column < cells->count;

	if (!*id || *id == '#')
		return 0;
	if (reader->delimiter == '\n')
		return add_plain_entry(reader, line, id, e);
	return add_entry(reader, line, id, has_reason ? cells->items[reader->reason_column] : NULL, e);
}

int idlist_parse(const char *text, const char *name, cJSON *entries, char *delimiter, struct err *e)
{
	SCOPED(buf) struct buf plain = { 0 };

	add_with_plain_spaces(&plain, text);
	text = buf_str(&plain);
	struct reader reader = {
		.at = text, .name = name, .line = 1, .delimiter = '\n', .reason_column = -1, .entries = entries
	};

	if (!find_header(&reader) && collected_is_listing(text))
		return collected_parse(text, name, entries, e);
	*delimiter = reader.delimiter == '\n' ? '\0' : reader.delimiter;
	while (*reader.at) {
		SCOPED(strv) struct strv cells = { 0 };
		SCOPED(buf) struct buf id = { 0 };
		const char *comment = reader.delimiter == '\n' ? read_quoted_id(reader.at, &id) : NULL;
		long line = reader.line;

		if (reader.at[strspn(reader.at, " \t")] == '#') {
			skip_line(&reader);
			continue;
		}
		if (comment) {
			if (add_quoted_entry(&reader, buf_str(&id), comment, e) < 0)
				return -1;
			continue;
		}
		if (!read_row(&reader, &cells))
			return err_input(e, "%s, line %ld: a double quote is never closed", name, line);
		if (add_row(&reader, line, &cells, e) < 0)
			return -1;
	}
	return 0;
}

bool idlist_needs_quotes(const char *id)
{
	SCOPED(str) char *line = xasprintf("%s  # ", id);

	return strspn(id, " \"#") || id_length(line) != strlen(id) ||
	       check_id(&(struct reader){ .name = "", .delimiter = '\n' }, 0, id, IGNORE_ERROR) < 0;
}

void idlist_add_quoted(struct buf *out, const char *text)
{
	buf_putc(out, '"');
	for (; *text; text++)
		buf_add(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
	buf_putc(out, '"');
}

void idlist_add_line(struct buf *out, const char *id, const char *reason)
{
	bool is_quoted = idlist_needs_quotes(id);

	if (is_quoted)
		idlist_add_quoted(out, id);
	else
		buf_puts(out, id);
	if (reason)
		buf_printf(out, "  # %s", reason);
	else if (is_quoted)
		buf_puts(out, "  #");
	buf_putc(out, '\n');
}
