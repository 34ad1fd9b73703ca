#include "daemon/intake/skip_pattern.h"

#include "common/regex.h"
#include "daemon/framework/pytest/label.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/keywords.h"
#include "proto/options.h"

/* A longer key would tell few more patterns apart, and takes a node for each character. */
enum { LONGEST_KEY = 40 };

const char *const SKIP_SYNTAX_NAMES[SKIP_SYNTAXES] = { [SKIP_BY_ID] = "id",
						       [SKIP_BY_PREFIX] = "prefix",
						       [SKIP_BY_KEYWORDS] = "keywords",
						       [SKIP_BY_TITLE] = "title",
						       [SKIP_BY_PARAMETERS] = "parameters" };

struct indexed_pattern {
	struct skip_pattern pattern;
	char *name, *class;  /* Those of a title. */
	struct regex *regex; /* That for parameters. */
	uint32_t next;       /* The next pattern with the same key, counted from 1. */
	size_t last_search;  /* A key may occur twice in an id, and its patterns are tried once. */
};

/* Nodes are linked by their positions. The root is node 0, so 0 also means none. */
struct trie_node {
	uint32_t child, sibling;
	uint32_t pattern; /* The first whose key ends here, counted from 1. */
	char letter;
};

/* Each pattern has a key, a text that occurs in every id that it matches. A trie finds the keys in an id. */
struct skip_index {
	struct indexed_pattern *patterns;
	struct trie_node *nodes;
	size_t *found;
	size_t pattern_count, node_count, found_count, searches;
};

void skip_pattern_drop(struct skip_pattern *pattern)
{
	free(pattern->text);
	free(pattern->scope);
}

char *skip_pattern_path(const struct skip_pattern *pattern)
{
	if (pattern->scope)
		return nodeid_file(pattern->scope);
	if (pattern->syntax == SKIP_BY_ID ||
	    (pattern->syntax == SKIP_BY_PREFIX && (strstr(pattern->text, "::") || str_ends(pattern->text, ".py"))))
		return nodeid_file(pattern->text);
	const char *slash = pattern->syntax == SKIP_BY_PREFIX ? strrchr(pattern->text, '/') : NULL;

	return slash ? xstrndup(pattern->text, (size_t)(slash - pattern->text)) : NULL;
}

bool skip_title_split(const char *title, char **name, char **class)
{
	SCOPED(buf) struct buf plain = { 0 };
	SCOPED(strv) struct strv words = { 0 };

	/* PyTorch splits a title as Python does, at Unicode spaces too. */
	for (size_t length; *title; title += length ? length : 1) {
		bool is_visible;

		length = text_unicode_space(title, &is_visible);
		if (!length || is_visible)
			buf_add(&plain, length ? " " : title, 1);
	}
	strv_split(&words, buf_str(&plain), " \t\n\r");
	char *end = words.count > 1 && *words.items[1] == '(' ? strrchr(words.items[1], ')') : NULL;

	if (!end)
		return false;
	*end = '\0';
	const char *dot = strrchr(words.items[1], '.');

	*name = xstrdup(words.items[0]);
	*class = xstrdup((dot ? dot : words.items[1]) + 1);
	return true;
}

static bool cut_suffix(char *name, const char *suffixes)
{
	char *underscore = strrchr(name, '_');

	if (!underscore || !is_choice(suffixes, underscore + 1))
		return false;
	*underscore = '\0';
	return true;
}

char *skip_generic_name(const char *name)
{
	char *generic = xstrdup(name);

	if (cut_suffix(generic,
		       "bool|uint8|int8|int16|int32|int64|float16|bfloat16|float32|float64|complex64|complex128"))
		cut_suffix(generic, "cpu|cuda|xpu|mps");
	return generic;
}

static bool matches_title(const struct indexed_pattern *title, const char *nodeid)
{
	SCOPED(str) char *name = label_plain_name(nodeid);
	SCOPED(str) char *generic = skip_generic_name(name);
	SCOPED(str) char *class = nodeid_class(nodeid);

	return str_starts(class, title->class) && (str_equal(title->name, name) || str_equal(title->name, generic) ||
						   str_equal(title->name, nodeid_name(nodeid)));
}

static bool matches_parameters(const struct indexed_pattern *indexed, const char *nodeid)
{
	if (!str_starts(nodeid, indexed->pattern.scope))
		return false;
	const char *rest = nodeid + strlen(indexed->pattern.scope);
	bool has_parameters = *rest == '[' && str_ends(rest, "]");
	SCOPED(str) char *parameters = has_parameters ? xstrndup(rest + 1, strlen(rest) - 2) : xstrdup("");

	return (has_parameters || !*rest) && regex_search(indexed->regex, parameters);
}

static bool matches_test(const struct indexed_pattern *indexed, const char *nodeid)
{
	const struct skip_pattern *pattern = &indexed->pattern;

	switch (pattern->syntax) {
	case SKIP_BY_ID:
		return nodeid_is_under(nodeid, pattern->text);
	case SKIP_BY_PREFIX:
		return str_starts(nodeid, pattern->text);
	case SKIP_BY_KEYWORDS:
		/* An id without "::" is a file that could not be collected, and -k does not hide that. */
		return strstr(nodeid, "::") && (!pattern->scope || nodeid_is_under(nodeid, pattern->scope)) &&
		       keywords_match(pattern->text, nodeid);
	case SKIP_BY_TITLE:
		return indexed->name && matches_title(indexed, nodeid);
	case SKIP_BY_PARAMETERS:
		return pattern->scope && matches_parameters(indexed, nodeid);
	case SKIP_SYNTAXES:
		break;
	}
	return false;
}

static char *key_of(const struct indexed_pattern *indexed)
{
	const struct skip_pattern *pattern = &indexed->pattern;

	if (pattern->syntax == SKIP_BY_KEYWORDS)
		return keywords_required_word(pattern->text);
	if (pattern->syntax == SKIP_BY_TITLE || pattern->syntax == SKIP_BY_PARAMETERS)
		return xstrdup(str_or(indexed->name, str_or(pattern->scope, "")));
	/* The label of a suite such as test_a.py[gloo] is elsewhere in the ids of its tests. */
	if (pattern->syntax == SKIP_BY_ID && !strstr(pattern->text, "::"))
		return str_equal(pattern->text, ".") ? xstrdup("") : nodeid_file(pattern->text);
	return xstrdup(pattern->text);
}

static uint32_t child_of(const struct skip_index *index, uint32_t node, char letter)
{
	uint32_t child = index->nodes[node].child;

	while (child && index->nodes[child].letter != (char)tolower((unsigned char)letter))
		child = index->nodes[child].sibling;
	return child;
}

static struct trie_node *add_key(struct skip_index *index, const char *key)
{
	uint32_t node = 0;

	for (key += strlen(key) > LONGEST_KEY ? strlen(key) - LONGEST_KEY : 0; *key; key++) {
		if (!child_of(index, node, *key)) {
			struct trie_node child = { .sibling = index->nodes[node].child,
						   .letter = (char)tolower((unsigned char)*key) };

			index->nodes[node].child = (uint32_t)index->node_count;
			*ARRAY_PUSH(index->nodes, index->node_count) = child;
		}
		node = child_of(index, node, *key);
	}
	return &index->nodes[node];
}

struct skip_index *skip_index_new(void)
{
	struct skip_index *index = xcalloc(1, sizeof *index);

	*ARRAY_PUSH(index->nodes, index->node_count) = (struct trie_node){ 0 };
	return index;
}

void skip_index_add(struct skip_index *index, const struct skip_pattern *pattern)
{
	struct indexed_pattern *indexed = ARRAY_PUSH(index->patterns, index->pattern_count);

	indexed->pattern = (struct skip_pattern){ .syntax = pattern->syntax,
						  .text = xstrdup(pattern->text),
						  .scope = xstrdup(pattern->scope) };
	if (pattern->syntax == SKIP_BY_TITLE)
		skip_title_split(pattern->text, &indexed->name, &indexed->class);
	if (pattern->syntax == SKIP_BY_PARAMETERS) {
		SCOPED(str) char *anchored = xasprintf("^(?:%s)", pattern->text);

		indexed->regex = regex_of(anchored);
	}
	SCOPED(str) char *key = key_of(indexed);
	struct trie_node *node = add_key(index, key);

	indexed->next = node->pattern;
	node->pattern = (uint32_t)index->pattern_count;
}

static void try_patterns(struct skip_index *index, uint32_t node, const char *nodeid)
{
	for (uint32_t at = index->nodes[node].pattern; at; at = index->patterns[at - 1].next) {
		struct indexed_pattern *indexed = &index->patterns[at - 1];

		if (indexed->last_search == index->searches)
			return;
		indexed->last_search = index->searches;
		if (matches_test(indexed, nodeid))
			*ARRAY_PUSH(index->found, index->found_count) = at - 1;
	}
}

static int by_position(const void *a, const void *b)
{
	return COMPARE(*(const size_t *)a, *(const size_t *)b);
}

size_t skip_index_find(struct skip_index *index, const char *nodeid, const size_t **positions)
{
	free(index->found);
	index->found = NULL;
	index->found_count = 0;
	index->searches++;
	try_patterns(index, 0, nodeid);
	for (const char *start = nodeid; *start; start++) {
		uint32_t node = 0;

		for (const char *at = start; *at && (node = child_of(index, node, *at)); at++)
			try_patterns(index, node, nodeid);
	}
	ARRAY_SORT(index->found, index->found_count, by_position);
	*positions = index->found;
	return index->found_count;
}

void skip_index_drop(struct skip_index **index)
{
	if (!*index)
		return;
	ARRAY_EACH(indexed, (*index)->patterns, (*index)->pattern_count) {
		skip_pattern_drop(&indexed->pattern);
		free(indexed->name);
		free(indexed->class);
		regex_drop(&indexed->regex);
	}
	free((*index)->patterns);
	free((*index)->nodes);
	free((*index)->found);
	free(*index);
	*index = NULL;
}
