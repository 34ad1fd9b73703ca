#include "daemon/intake/exclusions.h"

#include "common/textfile.h"
#include "daemon/framework/pytest/label.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/presets.h"
#include "daemon/intake/skiplist_readers.h"
#include "proto/limits.h"

static int add_rule(struct exclusions *rules, const char *dir, const char *given, const char *reason, struct err *e)
{
	SCOPED(str) char *copy = xstrdup(given);
	const char *trimmed = text_trim_pasted(copy);

	if (!*trimmed)
		return err_input(e, "--exclude needs a test, class, file or folder");
	SCOPED(str) char *node = nodeid_relative(dir, trimmed, e);

	if (!node)
		return -1;
	exclusions_add(rules, &(struct exclusion){ .nodeid = node, .reason = reason });
	return 0;
}

static void add_disabled(struct exclusions *rules, const struct skiplist *list, const struct skip_entry *entry)
{
	SCOPED(str) char *reason = xasprintf("disabled: %s", str_or(entry->reason, list->path));
	SCOPED(str) char *name = NULL;
	SCOPED(str) char *class = NULL;

	/* PyTorch passes over a malformed name too; its list is written by hand, in issue titles. */
	if (skip_title_split(entry->text, &name, &class))
		exclusions_add(rules, &(struct exclusion){ .name = name, .class = class, .reason = reason });
}

void exclusions_add_list(struct exclusions *rules, const struct skiplist *list, struct skip_platform platform)
{
	SCOPED(str) char *listed = xasprintf("listed in %s", basename(list->path));

	ARRAY_EACH(entry, list->entries, list->count) {
		const struct skip_pattern *pattern = &entry->pattern;
		const char *reason = str_or(entry->reason, listed);

		if (!skiplist_applies(list, entry, platform))
			continue;
		if (pattern->syntax == SKIP_BY_TITLE)
			add_disabled(rules, list, entry);
		else if (pattern->syntax == SKIP_BY_ID)
			exclusions_add(rules, &(struct exclusion){ .nodeid = pattern->text, .reason = reason });
		else
			exclusions_add(rules, &(struct exclusion){ .syntax = SKIP_SYNTAX_NAMES[pattern->syntax],
								   .pattern = pattern->text,
								   .scope = pattern->scope,
								   .reason = reason });
	}
}

static int read_list(const char *path, const char *dir, struct skip_platform platform, struct exclusions *rules,
		     struct err *e)
{
	SCOPED(skiplist) struct skiplist list = { 0 };

	if (skiplist_read(&list, path, e) < 0 || skiplist_locate(&list, dir, e) < 0)
		return -1;
	exclusions_add_list(rules, &list, platform);
	return 0;
}

/* A preset may run some suites under Inductor and others not, and what is disabled under Inductor holds for those. */
static int add_disabled_if_wrapped(const struct run_spec *spec, const char *text, struct skip_platform platform,
				   struct exclusions *rules, struct err *e)
{
	SCOPED(strv) struct strv suites = { 0 };
	SCOPED(strv) struct strv wrapped_env = { 0 };
	SCOPED(exclusions) struct exclusions found = { 0 };

	presets_wrapped_suites(spec, &suites);
	strv_extend(&wrapped_env, platform.env->items);
	env_set(&wrapped_env, WRAPPING_VARIABLE, "1");
	platform.env = &wrapped_env;
	if (suites.count && exclusions_parse_disabled(text, spec->disabled_tests, platform, &found, e) < 0)
		return -1;
	ARRAY_EACH(rule, found.items, found.count) {
		struct exclusion in_suite = *rule;

		STRV_EACH(suite, &suites) {
			in_suite.nodeid = suite;
			exclusions_add(rules, &in_suite);
		}
	}
	return 0;
}

int exclusions_read(const struct run_spec *spec, const char *dir, struct skip_platform platform,
		    struct exclusions *rules, struct err *e)
{
	SCOPED(buf) struct buf text = { 0 };

	STRV_EACH(node, &spec->exclude)
		if (add_rule(rules, dir, node, "given to --exclude", e) < 0)
			return -1;
	STRV_EACH(path, &spec->exclude_file)
		if (read_list(path, dir, platform, rules, e) < 0)
			return -1;
	if (!spec->disabled_tests)
		return 0;
	if (textfile_read(spec->disabled_tests, MAX_JSON_FILE_BYTES, &text, e) < 0 ||
	    exclusions_parse_disabled(buf_str(&text), spec->disabled_tests, platform, rules, e) < 0)
		return -1;
	return add_disabled_if_wrapped(spec, buf_str(&text), platform, rules, e);
}

int exclusions_parse_disabled(const char *text, const char *name, struct skip_platform platform,
			      struct exclusions *rules, struct err *e)
{
	SCOPED(skiplist) struct skiplist list = { .path = xstrdup(name), .format = SKIPLIST_DISABLED_TESTS };

	buf_puts(&list.text, text);
	if (skiplist_read_disabled(&list, e) < 0)
		return -1;
	exclusions_add_list(rules, &list, platform);
	return 0;
}

static void index_patterns(struct exclusion_index *index)
{
	size_t count = 0;

	for (size_t i = 0; i < index->count; i++) {
		const struct exclusion *rule = &index->rules[i];
		int syntax = rule->pattern ? str_index(SKIP_SYNTAX_NAMES, SKIP_SYNTAXES, rule->syntax) : -1;

		if (syntax < 0)
			continue;
		if (!index->patterns)
			index->patterns = skip_index_new();
		skip_index_add(index->patterns, &(struct skip_pattern){ .syntax = (enum skip_syntax)syntax,
									.text = (char *)rule->pattern,
									.scope = (char *)rule->scope });
		*ARRAY_PUSH(index->pattern_rules, count) = i;
	}
}

struct exclusion_index exclusion_index_of(const struct exclusions *rules)
{
	struct exclusion_index index = { .rules = rules->items, .count = rules->count };

	index.next = xcalloc(rules->count, sizeof *index.next);
	for (size_t i = rules->count; i-- > 0;) {
		const struct exclusion *rule = &rules->items[i];

		if (rule->pattern)
			continue;
		size_t *first = string_index_at(&index.first, rule->name ? rule->name : rule->nodeid);

		index.next[i] = *first;
		*first = i + 1;
	}
	index_patterns(&index);
	return index;
}

void exclusion_index_drop(struct exclusion_index *index)
{
	string_index_drop(&index->first);
	free(index->next);
	skip_index_drop(&index->patterns);
	free(index->pattern_rules);
}

const char *exclusion_cause(const struct exclusion *rule)
{
	return rule->pattern || (rule->nodeid && !rule->name) ? "excluded" : "disabled";
}

/* The first rule for `key` that covers the test. */
static const struct exclusion *find(const struct exclusion_index *index, const char *key, const char *nodeid)
{
	for (size_t at = string_index_get(&index->first, key); at; at = index->next[at - 1]) {
		const struct exclusion *rule = &index->rules[at - 1];
		SCOPED(str) char *class = nodeid_class(nodeid);

		if ((!rule->class || str_starts(class, rule->class)) &&
		    (!rule->nodeid || nodeid_is_under(nodeid, rule->nodeid)))
			return rule;
	}
	return NULL;
}

/* PyTorch also disables a test by the name that it has before a dtype and a device are added to it. */
static const struct exclusion *find_disabled(const struct exclusion_index *index, const char *nodeid)
{
	SCOPED(str) char *name = label_plain_name(nodeid);
	SCOPED(str) char *generic = skip_generic_name(name);
	const struct exclusion *rule = find(index, name, nodeid);

	rule = rule ? rule : find(index, nodeid_name(nodeid), nodeid);
	return rule ? rule : find(index, generic, nodeid);
}

/* Looks up the whole id, and each beginning of it that could be a function, class, file or folder. */
const struct exclusion *exclusions_match(const struct exclusion_index *index, const char *nodeid)
{
	if (!index->count)
		return NULL;
	const struct exclusion *rule = find(index, ".", nodeid);

	for (size_t end = strlen(nodeid); !rule && end > 0; end--) {
		if (nodeid[end] && !strchr("/:[.", nodeid[end]))
			continue;
		SCOPED(str) char *prefix = xstrndup(nodeid, end);

		rule = find(index, prefix, nodeid);
	}
	const size_t *positions;

	if (!rule && index->patterns && skip_index_find(index->patterns, nodeid, &positions))
		rule = &index->rules[index->pattern_rules[positions[0]]];
	return rule ? rule : find_disabled(index, nodeid);
}
