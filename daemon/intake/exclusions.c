#include "daemon/intake/exclusions.h"

#include "common/regex.h"
#include "common/textfile.h"
#include "daemon/framework/pytest/label.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/idlist.h"
#include "daemon/intake/presets.h"
#include "proto/jsonfile.h"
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

static int read_list(const char *path, const char *dir, struct exclusions *rules, struct err *e)
{
	SCOPED(json) cJSON *entries = cJSON_CreateArray();
	SCOPED(str) char *listed = xasprintf("listed in %s", strrchr(path, '/') + 1);

	if (idlist_read(path, entries, e) < 0)
		return -1;
	JSON_EACH(entry, entries)
		if (add_rule(rules, dir, json_str(entry, "node"), str_or(json_str(entry, "reason"), listed), e) < 0)
			return err_input(e, "%s, line %ld: %s", path, json_int(entry, "line", 0), e->msg);
	return 0;
}

/* A preset may run some suites under Inductor and others not, and what is disabled under Inductor holds for those. */
static int add_disabled_if_wrapped(const struct run_spec *spec, const char *text, const struct strv *env,
				   struct exclusions *rules, struct err *e)
{
	SCOPED(strv) struct strv suites = { 0 };
	SCOPED(strv) struct strv wrapped_env = { 0 };
	SCOPED(exclusions) struct exclusions found = { 0 };

	presets_wrapped_suites(spec, &suites);
	strv_extend(&wrapped_env, env->items);
	env_set(&wrapped_env, WRAPPING_VARIABLE, "1");
	if (suites.count && exclusions_parse_disabled(text, spec->disabled_tests, &wrapped_env, &found, e) < 0)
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

int exclusions_read(const struct run_spec *spec, const char *dir, const struct strv *env, struct exclusions *rules,
		    struct err *e)
{
	SCOPED(buf) struct buf text = { 0 };

	STRV_EACH(node, &spec->exclude)
		if (add_rule(rules, dir, node, "given to --exclude", e) < 0)
			return -1;
	STRV_EACH(path, &spec->exclude_file)
		if (read_list(path, dir, rules, e) < 0)
			return -1;
	if (!spec->disabled_tests)
		return 0;
	if (textfile_read(spec->disabled_tests, MAX_JSON_FILE_BYTES, &text, e) < 0 ||
	    exclusions_parse_disabled(buf_str(&text), spec->disabled_tests, env, rules, e) < 0)
		return -1;
	return add_disabled_if_wrapped(spec, buf_str(&text), env, rules, e);
}

static bool is_on(const struct strv *env, const char *variable)
{
	return str_equal(env_get(env, variable), "1");
}

/* An entry that names no platform, or only unknown ones, disables its test everywhere. */
static bool applies_here(const cJSON *platforms, const struct strv *env)
{
	bool inductor = is_on(env, "PYTORCH_TEST_WITH_INDUCTOR"),
	     dynamo = inductor || is_on(env, "PYTORCH_TEST_WITH_DYNAMO");
	const struct {
		const char *name;
		bool here;
	} known[] = { { "linux", true },
		      { "mac", false },
		      { "macos", false },
		      { "win", false },
		      { "windows", false },
		      { "xpu", false },
		      { "rocm", is_on(env, "PYTORCH_TEST_WITH_ROCM") },
		      { "asan", is_on(env, "PYTORCH_TEST_WITH_ASAN") },
		      { "dynamo", dynamo },
		      { "dynamo_wrapped", dynamo },
		      { "inductor", inductor },
		      { "slow", is_on(env, "PYTORCH_TEST_WITH_SLOW") } };
	bool any_known = false;

	JSON_EACH(platform, platforms) {
		for (size_t i = 0; i < ARRAY_LEN(known); i++) {
			if (strcasecmp(str_or(platform->valuestring, ""), known[i].name) != 0)
				continue;
			if (known[i].here)
				return true;
			any_known = true;
		}
	}
	return !any_known;
}

/* PyTorch splits a title as Python does, at Unicode spaces too. */
static char *with_plain_spaces(const char *title)
{
	struct buf plain = { 0 };

	for (size_t length; *title; title += length ? length : 1) {
		bool is_visible;

		length = text_unicode_space(title, &is_visible);
		if (!length || is_visible)
			buf_add(&plain, length ? " " : title, 1);
	}
	return buf_take(&plain);
}

int exclusions_parse_disabled(const char *text, const char *name, const struct strv *env, struct exclusions *rules,
			      struct err *e)
{
	static const char name_and_class[] = "^\\s*(\\S+)\\s+\\((?:\\S*\\.)?([^\\s.()]*)\\)";
	SCOPED(matcher) struct matcher matcher = { 0 };
	SCOPED(json) cJSON *tests = json_parse_file(text, name, e);

	if (!tests)
		return -1;
	JSON_EACH(test, tests) {
		int size = cJSON_IsArray(test) ? cJSON_GetArraySize(test) : 0;
		const cJSON *platforms = size >= 2 ? cJSON_GetArrayItem(test, size - 1) : NULL;

		if (!cJSON_IsArray(platforms))
			return err_input(e, "%s: the entry '%.200s' is not [url, [platforms]]", name, test->string);
		SCOPED(str) char *title = with_plain_spaces(test->string);

		/* PyTorch passes over a malformed name too; its list is written by hand, in issue titles. */
		if (!matches(&matcher, name_and_class, title) || !applies_here(platforms, env))
			continue;
		SCOPED(str) char *reason = xasprintf(
			"disabled: %s", str_or(cJSON_GetStringValue(cJSON_GetArrayItem(test, size - 2)), name));

		exclusions_add(
			rules,
			&(struct exclusion){ .name = matcher.groups[1], .class = matcher.groups[2], .reason = reason });
	}
	return 0;
}

struct exclusion_index exclusion_index_of(const struct exclusions *rules)
{
	struct exclusion_index index = { .rules = rules->items, .count = rules->count };

	index.next = xcalloc(rules->count, sizeof *index.next);
	for (size_t i = rules->count; i-- > 0;) {
		const struct exclusion *rule = &rules->items[i];
		size_t *first = string_index_at(&index.first, rule->name ? rule->name : rule->nodeid);

		index.next[i] = *first;
		*first = i + 1;
	}
	return index;
}

void exclusion_index_drop(struct exclusion_index *index)
{
	string_index_drop(&index->first);
	free(index->next);
}

const char *exclusion_cause(const struct exclusion *rule)
{
	return rule->nodeid && !rule->name ? "excluded" : "disabled";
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

static bool cut_suffix(char *name, const char *suffixes)
{
	char *underscore = strrchr(name, '_');

	if (!underscore || !is_choice(suffixes, underscore + 1))
		return false;
	*underscore = '\0';
	return true;
}

/* PyTorch also disables a test by the name that it has before a dtype and a device are added to it. */
static const struct exclusion *find_disabled(const struct exclusion_index *index, const char *nodeid)
{
	SCOPED(str) char *name = label_plain_name(nodeid);
	const struct exclusion *rule = find(index, name, nodeid);

	if (rule ||
	    !cut_suffix(name,
			"bool|uint8|int8|int16|int32|int64|float16|bfloat16|float32|float64|complex64|complex128"))
		return rule;
	cut_suffix(name, "cpu|cuda|xpu|mps");
	return find(index, name, nodeid);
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
	return rule ? rule : find_disabled(index, nodeid);
}
