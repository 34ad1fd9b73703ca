#include "daemon/intake/exclusions.h"

#include <string.h>
#include <strings.h>

#include "common/regex.h"
#include "common/text.h"
#include "common/textfile.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/idlist.h"
#include "proto/commands.h"
#include "proto/jsonfile.h"

static int add_rule(cJSON *rules, const char *dir, const char *given, const char *reason, struct err *e)
{
	SCOPED(str) char *copy = xstrdup(given);
	const char *trimmed = text_trim_pasted(copy);

	if (!*trimmed)
		return err_input(e, "--exclude needs a node, class, file or folder");
	SCOPED(str) char *node = nodeid_relative(dir, trimmed, e);

	if (!node)
		return -1;
	cJSON *rule = json_push_object(rules);

	json_set_str(rule, "node", node);
	json_set_str(rule, "reason", reason);
	return 0;
}

int exclusions_read(const cJSON *params, const char *dir, cJSON *rules, struct err *e)
{
	JSON_EACH(node, json_get(params, "exclude"))
		if (add_rule(rules, dir, node->valuestring, "given to --exclude", e) < 0)
			return -1;
	JSON_EACH(file, json_get(params, "exclude_file")) {
		SCOPED(json) cJSON *entries = cJSON_CreateArray();
		SCOPED(str) char *listed = xasprintf("listed in %s", strrchr(file->valuestring, '/') + 1);

		if (idlist_read(file->valuestring, entries, e) < 0)
			return -1;
		JSON_EACH(entry, entries)
			if (add_rule(rules, dir, json_str(entry, "node"), str_or(json_str(entry, "reason"), listed),
				     e) < 0)
				return err_input(e, "%s, line %ld: %s", file->valuestring, json_int(entry, "line", 0),
						 e->msg);
	}
	return 0;
}

static bool is_on(const struct strv *env, const char *variable)
{
	return str_equal(env_get(env, variable), "1");
}

/* No platforms, or only unknown ones, means all. */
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

int exclusions_parse_disabled(const char *text, const char *name, const struct strv *env, cJSON *rules, struct err *e)
{
	SCOPED(regex) struct regex *form = regex_of("^\\s*(\\S+)\\s+\\((?:\\S*\\.)?([^\\s.()]*)\\)");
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
		if (!regex_search(form, title) || !applies_here(platforms, env))
			continue;
		SCOPED(str) char *function = regex_group(form, title, 1);
		SCOPED(str) char *class = regex_group(form, title, 2);
		SCOPED(str) char *reason = xasprintf(
			"disabled: %s", str_or(cJSON_GetStringValue(cJSON_GetArrayItem(test, size - 2)), name));
		cJSON *rule = json_push_object(rules);

		json_set_str(rule, "name", function);
		json_set_str(rule, "class", class);
		json_set_str(rule, "reason", reason);
	}
	return 0;
}

/* Each rule has its node or its name first. */
static const char *key_of(const cJSON *rule)
{
	return rule->child->valuestring;
}

static int by_key(const void *a, const void *b)
{
	return strcmp(key_of(*(const cJSON *const *)a), key_of(*(const cJSON *const *)b));
}

void exclusions_index(struct exclusions *exclusions, const cJSON *rules)
{
	*exclusions = (struct exclusions){ 0 };
	JSON_EACH(rule, rules)
		*ARRAY_PUSH(exclusions->sorted, exclusions->count) = rule;
	if (exclusions->count)
		qsort(exclusions->sorted, exclusions->count, sizeof *exclusions->sorted, by_key);
}

void exclusions_drop(struct exclusions *exclusions)
{
	free(exclusions->sorted);
}

const char *exclusion_cause(const cJSON *rule)
{
	return json_get(rule, "class") || json_bool(rule, "disabled") ? "disabled" : "excluded";
}

/* The first rule for `key` that covers the node. */
static const cJSON *find(const struct exclusions *exclusions, const char *key, const char *nodeid)
{
	size_t low = 0;

	for (size_t high = exclusions->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (strcmp(key_of(exclusions->sorted[middle]), key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < exclusions->count && str_equal(key_of(exclusions->sorted[low]), key); low++) {
		const cJSON *rule = exclusions->sorted[low];
		SCOPED(str) char *class = nodeid_class(nodeid);

		if (json_str(rule, "class") ? str_starts(class, json_str(rule, "class")) : nodeid_is_under(nodeid, key))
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

static const cJSON *find_disabled(const struct exclusions *exclusions, const char *nodeid)
{
	SCOPED(str) char *name = xstrdup(nodeid_name(nodeid));
	const cJSON *rule = find(exclusions, name, nodeid);

	if (rule ||
	    !cut_suffix(name,
			"bool|uint8|int8|int16|int32|int64|float16|bfloat16|float32|float64|complex64|complex128"))
		return rule;
	cut_suffix(name, "cpu|cuda|xpu|mps");
	return find(exclusions, name, nodeid);
}

const cJSON *exclusions_match(const struct exclusions *exclusions, const char *nodeid)
{
	if (!exclusions->count)
		return NULL;
	const cJSON *rule = find(exclusions, ".", nodeid);

	for (size_t end = strlen(nodeid); !rule && end > 0; end--) {
		if (nodeid[end] && !strchr("/:[.", nodeid[end]))
			continue;
		SCOPED(str) char *prefix = xstrndup(nodeid, end);

		rule = find(exclusions, prefix, nodeid);
	}
	return rule ? rule : find_disabled(exclusions, nodeid);
}
