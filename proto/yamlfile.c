#include "proto/yamlfile.h"

#include <yaml.h>

#include "common/index.h"
#include "common/json.h"
#include "proto/limits.h"
#include "proto/options.h"

enum { MOST_LEVELS = 100 };

/* libyaml's own loader is not used, since it has no limit on nesting or aliases, and its time is quadratic in anchors.
 */
struct reader {
	struct yamlfile *file;
	const char *text;
	yaml_parser_t parser;
	yaml_event_t event;
	struct string_index anchors; /* Each has its node's position in the file's `nodes`, counted from 1. */
	size_t values, bytes;
};

static void reader_drop(struct reader *reader)
{
	yaml_event_delete(&reader->event);
	yaml_parser_delete(&reader->parser);
	string_index_drop(&reader->anchors);
}

/* Reads the \uXXXX at `at`, or returns 0 if there is none. */
static unsigned escaped_unit(const char *at)
{
	if (!str_starts(at, "\\u") || strspn(at + 2, "0123456789abcdefABCDEF") < 4)
		return 0;
	return (unsigned)strtoul((char[]){ at[2], at[3], at[4], at[5], '\0' }, NULL, 16);
}

/*
 * libyaml reads YAML 1.1, which lacks a little of JSON: pairs of surrogates, some characters in strings, and tabs
 * around the outermost braces. This respells those in valid JSON, and keeps its lines.
 */
static char *json_as_yaml(const char *json)
{
	struct buf yaml = { 0 };
	bool in_string = false;

	for (const char *at = json, *end = json + strlen(json); at < end;) {
		unsigned code = 0, high = escaped_unit(at), low = high ? escaped_unit(at + 6) : 0;
		size_t width = utf8_decode(at, (size_t)(end - at), &code);

		if (high >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10) {
			buf_printf(&yaml, "\\U%08x", 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff));
			width = 12;
		} else if (width > 1 || *at == '\x7f') {
			buf_printf(&yaml, "\\U%08x", code);
		} else {
			width = *at == '\\' ? 2 : 1;
			in_string ^= *at == '"';
			buf_add(&yaml, *at == '\t' && !in_string ? " " : at, width);
		}
		at += width;
	}
	return buf_take(&yaml);
}

static const char *start_of_line(const char *text, size_t line)
{
	for (const char *end; line > 1 && (end = strchr(text, '\n')); line--)
		text = end + 1;
	return text;
}

static bool has_pasted_space(const char *line)
{
	for (; *line && *line != '\n'; line++)
		if (text_unicode_space(line, &(bool){ false }))
			return true;
	return false;
}

/* libyaml says what its parser expected. This says what the writer probably has to change. */
static const char *advice_for(const char *problem, const char *line)
{
	if (memchr(line, '\t', strspn(line, " \t-")))
		return "YAML is indented with spaces, and this line has a tab";
	if (str_starts(line, "```"))
		return "remove the ``` lines, which belong to Markdown";
	if (strstr(problem, "escape") || strstr(problem, "hexdecimal"))
		return "put text that has backslashes in single quotes";
	if (strstr(problem, "end of stream"))
		return "a quote is not closed";
	return "write 'option: value', indent the entries of a list alike, and quote text that has ': ' or begins with punctuation";
}

static int report_syntax_error(const struct reader *reader, struct err *e)
{
	const yaml_parser_t *parser = &reader->parser;
	const char *problem = str_or(parser->problem, "out of memory");
	size_t line = parser->problem_mark.line + 1;

	if (parser->error == YAML_READER_ERROR) {
		line = 1;
		for (size_t at = 0; at < parser->problem_offset && reader->text[at]; at++)
			line += reader->text[at] == '\n';
		return yamlfile_error(reader->file, line, e, "not valid YAML: %s", problem);
	}
	/* What is left open is noticed only further down, so the line where it began is the one to look at. */
	if (parser->context && (strstr(problem, "end of stream") || strstr(problem, "expected ':'") ||
				!*start_of_line(reader->text, line)))
		line = parser->context_mark.line + 1;
	/* Such a space after a colon makes its line part of the next one, where libyaml then stumbles. */
	for (size_t at = line > 1 ? line - 1 : 1; at <= line; at++)
		if (has_pasted_space(start_of_line(reader->text, at)))
			return yamlfile_error(
				reader->file, at, e,
				"not valid YAML (%s): this line has a no-break or other pasted space, where YAML needs plain ones",
				problem);
	return yamlfile_error(reader->file, line, e, "not valid YAML (%s): %s", problem,
			      advice_for(problem, start_of_line(reader->text, line)));
}

static int next_event(struct reader *reader, struct err *e)
{
	yaml_event_delete(&reader->event);
	return yaml_parser_parse(&reader->parser, &reader->event) ? 0 : report_syntax_error(reader, e);
}

static int event_line(const struct reader *reader)
{
	return (int)reader->event.start_mark.line + 1;
}

/* An alias counts as all that it stands for, since a few lines of aliases can stand for billions of values. */
static int count_size(struct reader *reader, size_t values, size_t bytes, struct err *e)
{
	reader->values += values;
	reader->bytes += bytes;
	if (reader->values <= MAX_JSON_VALUES && reader->bytes <= MAX_JSON_FILE_BYTES)
		return 0;
	return yamlfile_error(reader->file, event_line(reader), e,
			      "the file has more than the limit of %d values or %d MiB, with aliases counted in full",
			      MAX_JSON_VALUES, MAX_JSON_FILE_BYTES >> 20);
}

static int read_alias(struct reader *reader, const struct yamlfile_node **out, struct err *e)
{
	const char *anchor = (const char *)reader->event.data.alias.anchor;
	size_t position = string_index_get(&reader->anchors, anchor);

	if (!position)
		return yamlfile_error(reader->file, event_line(reader), e,
				      "there is no &%.100s before this alias; quote text that begins with '*'", anchor);
	*out = reader->file->nodes[position - 1];
	return count_size(reader, (*out)->values, (*out)->bytes, e);
}

static int read_scalar(struct reader *reader, struct yamlfile_node *node, struct err *e)
{
	const yaml_event_t *event = &reader->event;
	const char *text = (const char *)event->data.scalar.value;
	size_t length = event->data.scalar.length;

	if (strlen(text) != length)
		return yamlfile_error(reader->file, node->line, e, "text cannot hold a NUL character");
	node->is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && !event->data.scalar.tag;
	node->is_block = event->data.scalar.style == YAML_LITERAL_SCALAR_STYLE;
	/* Text after `|` or `>` ends with a newline that nobody means to be part of an option. */
	while ((node->is_block || event->data.scalar.style == YAML_FOLDED_SCALAR_STYLE) && length &&
	       text[length - 1] == '\n')
		length--;
	node->text = xstrndup(text, length);
	node->kind = YAMLFILE_TEXT;
	if (node->is_plain && (!length || is_choice("~|null|Null|NULL", text)))
		node->kind = length ? YAMLFILE_NULL : YAMLFILE_EMPTY;
	return count_size(reader, 0, length, e);
}

static int read_node(struct reader *reader, int level, const struct yamlfile_node **out, struct err *e);

/* Adds the keys of `from` that the map does not have yet. `seen` has the line of each key that it has. */
static int merge_map(const struct reader *reader, struct yamlfile_node *map, const struct yamlfile_node *from,
		     struct string_index *seen, struct err *e)
{
	if (from->kind != YAMLFILE_MAP)
		return yamlfile_error(reader->file, from->line, e, "'<<' takes the alias of a map, or a list of those");
	ARRAY_EACH(item, from->items, from->count) {
		size_t *line = string_index_at(seen, item->key->text);

		if (!*line)
			*ARRAY_PUSH(map->items, map->count) = *item;
		*line = (size_t)item->key->line;
	}
	return 0;
}

/* NOLINTBEGIN(misc-no-recursion): MOST_LEVELS bounds it. */
static int read_map(struct reader *reader, int level, struct yamlfile_node *map, struct err *e)
{
	SCOPED(string_index) struct string_index seen = { 0 };
	const struct yamlfile_node *merged = NULL;

	map->kind = YAMLFILE_MAP;
	for (struct yamlfile_item item;;) {
		if (next_event(reader, e) < 0)
			return -1;
		if (reader->event.type == YAML_MAPPING_END_EVENT)
			break;
		if (read_node(reader, level + 1, &item.key, e) < 0 || next_event(reader, e) < 0 ||
		    read_node(reader, level + 1, &item.value, e) < 0)
			return -1;
		if (!item.key->text)
			return yamlfile_error(reader->file, item.key->line, e,
					      "a key must be text; quote text that begins with '[' or '{'");
		size_t *line = string_index_at(&seen, item.key->text);

		if (*line)
			return yamlfile_error(reader->file, item.key->line, e,
					      "'%.100s' is already given on line %zu: keep one, or join them in a list",
					      item.key->text, *line);
		*line = (size_t)item.key->line;
		if (item.key->is_plain && str_equal(item.key->text, "<<"))
			merged = item.value;
		else
			*ARRAY_PUSH(map->items, map->count) = item;
	}
	if (!merged || merged->kind != YAMLFILE_LIST)
		return merged ? merge_map(reader, map, merged, &seen, e) : 0;
	ARRAY_EACH(item, merged->items, merged->count)
		if (merge_map(reader, map, item->value, &seen, e) < 0)
			return -1;
	return 0;
}

static int read_list(struct reader *reader, int level, struct yamlfile_node *list, struct err *e)
{
	list->kind = YAMLFILE_LIST;
	while (next_event(reader, e) == 0) {
		struct yamlfile_item item = { 0 };

		if (reader->event.type == YAML_SEQUENCE_END_EVENT)
			return 0;
		if (read_node(reader, level + 1, &item.value, e) < 0)
			return -1;
		*ARRAY_PUSH(list->items, list->count) = item;
	}
	return -1;
}

/* Reads the node that begins with the present event, and leaves the reader on its last one. */
static int read_node(struct reader *reader, int level, const struct yamlfile_node **out, struct err *e)
{
	const yaml_event_t *event = &reader->event;
	struct yamlfile *file = reader->file;

	if (event->type == YAML_ALIAS_EVENT)
		return read_alias(reader, out, e);
	/* The three kinds of event all begin with the anchor and the tag, so any member of the union shows them. */
	SCOPED(str) char *anchor = xstrdup((const char *)event->data.scalar.anchor);
	const char *tag = (const char *)event->data.scalar.tag;
	struct yamlfile_node *node = NEW(struct yamlfile_node, .line = event_line(reader));
	size_t values = reader->values, bytes = reader->bytes;

	*ARRAY_PUSH(file->nodes, file->count) = node;
	*out = node;
	size_t position = file->count;

	if (tag && !str_starts(tag, "tag:yaml.org,2002:"))
		return yamlfile_error(file, node->line, e,
				      "YAML takes '%.100s' for a tag; quote text that begins with '!'", tag);
	if (level > MOST_LEVELS)
		return yamlfile_error(file, node->line, e, "this is nested deeper than the limit of %d levels",
				      MOST_LEVELS);
	if (count_size(reader, 1, 0, e) < 0 ||
	    (event->type == YAML_SCALAR_EVENT          ? read_scalar(reader, node, e)
	     : event->type == YAML_MAPPING_START_EVENT ? read_map(reader, level, node, e)
						       : read_list(reader, level, node, e)) < 0)
		return -1;
	node->values = reader->values - values;
	node->bytes = reader->bytes - bytes;
	/* An anchor counts only from the end of its node, so that no node can hold itself. */
	if (anchor)
		*string_index_at(&reader->anchors, anchor) = position;
	return 0;
}
/* NOLINTEND(misc-no-recursion) */

static int read_documents(struct reader *reader, struct err *e)
{
	struct yamlfile *file = reader->file;

	while (next_event(reader, e) == 0) {
		const struct yamlfile_node *root;

		if (reader->event.type == YAML_STREAM_END_EVENT)
			return 0;
		if (reader->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		int line = event_line(reader);

		if (next_event(reader, e) < 0 || read_node(reader, 1, &root, e) < 0)
			return -1;
		if (root->kind == YAMLFILE_EMPTY)
			continue;
		if (file->root)
			return yamlfile_error(file, line, e, "a second document begins here: remove the '---'");
		file->root = root;
	}
	return -1;
}

int yamlfile_parse(struct yamlfile *file, const char *text, const char *name, struct err *e)
{
	SCOPED(json) cJSON *json = json_count_values(text) <= MAX_JSON_VALUES ? json_parse(text) : NULL;
	SCOPED(str) char *respelled = json ? json_as_yaml(text) : NULL;
	SCOPED(reader) struct reader reader = { .file = file, .text = json ? respelled : text };

	*file = (struct yamlfile){ .name = name };
	if (!yaml_parser_initialize(&reader.parser))
		return err_system(e, "cannot read %s: out of memory", name);
	yaml_parser_set_input_string(&reader.parser, (const unsigned char *)reader.text, strlen(reader.text));
	return read_documents(&reader, e);
}

void yamlfile_drop(struct yamlfile *file)
{
	ARRAY_EACH(node, file->nodes, file->count) {
		free((*node)->text);
		free((*node)->items);
		free(*node);
	}
	free(file->nodes);
}
