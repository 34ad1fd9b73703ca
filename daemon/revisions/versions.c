#include "daemon/revisions/versions.h"

#include "common/index.h"
#include "common/textfile.h"

enum { LARGEST_FILE = 4 << 20, MOST_LABELS = 10000, LONGEST_LABEL = 1000 };

/* A '#' inside a word is part of the label, as in the URL of a wheel with its hash. */
static void cut_comment(char *line)
{
	for (char *mark = line; (mark = strchr(mark, '#')); mark++) {
		if (mark == line || isblank((unsigned char)mark[-1])) {
			*mark = '\0';
			return;
		}
	}
}

/* A spreadsheet pads its rows with separators, and puts quotes round some cells. */
static char *label_of(char *line)
{
	line = text_trim_pasted(line);
	cut_comment(line);
	size_t length = strlen(line);

	while (length && strchr(",; \t", line[length - 1]))
		line[--length] = '\0';
	if (length >= 2 && *line == '"' && strchr(line + 1, '"') == line + length - 1) {
		line[length - 1] = '\0';
		line++;
	}
	return text_trim_pasted(line);
}

static bool has_control_character(const char *label)
{
	for (const char *at = label; *at; at++)
		if (iscntrl((unsigned char)*at))
			return true;
	return strstr(label, "\\x00"); /* This is how decoding spells a NUL. */
}

/* Such a row would become the good end, which could then not be built. */
static bool is_heading(const char *label)
{
	static const char *const headings[] = { "version", "versions", "label", "labels", "revision", "revisions" };

	for (size_t i = 0; i < ARRAY_LEN(headings); i++)
		if (!strcasecmp(label, headings[i]))
			return true;
	return false;
}

int versions_parse(const char *text, const char *name, struct revisions *versions, struct err *e)
{
	SCOPED(str) char *copy = xstrdup(text);
	SCOPED(string_index) struct string_index lines = { 0 };
	size_t number = 0;

	for (char *rest = copy, *line; (line = text_next_line(&rest));) {
		const char *label = label_of(line);

		number++;
		if (!*label || (!versions->count && is_heading(label)))
			continue;
		if (strlen(label) > LONGEST_LABEL)
			return err_input(e, "%s:%zu: a label may have at most %d bytes", name, number, LONGEST_LABEL);
		if (has_control_character(label))
			return err_input(e,
					 "%s:%zu has a tab or another control character: give one label on each line",
					 name, number);
		if (string_index_get(&lines, label))
			return err_input(e, "%s:%zu: '%.200s' is on line %zu already: list each label once", name,
					 number, label, string_index_get(&lines, label));
		if (versions->count == MOST_LABELS)
			return err_input(e, "%s has more than the limit of %d labels", name, MOST_LABELS);
		*string_index_at(&lines, label) = number;
		*ARRAY_PUSH(versions->items, versions->count) = (struct revision){ .id = xstrdup(label) };
	}
	if (versions->count < 2)
		return err_input(e, "%s has %s: give at least two, one on each line, from the good end to the bad one",
				 name, versions->count ? "only one label" : "no labels");
	return 0;
}

int versions_read(const char *path, struct revisions *versions, struct err *e)
{
	SCOPED(buf) struct buf text = { 0 };

	if (textfile_read(path, LARGEST_FILE, &text, e) < 0)
		return -1;
	return versions_parse(buf_str(&text), path, versions, e);
}
