#include "proto/spec_text.h"

#include "proto/jsonfile.h"
#include "proto/limits.h"
#include "proto/params.h"
#include "proto/yamlfile.h"

enum { MOST_PROFILES = 1000, MOST_PROFILES_NAMED = 20 };

/* These choose the file or the output, so they mean nothing inside the file. */
#define ONLY_TYPED "spec|no-spec|profile|json|help|help-all"

/* One option of the file, while its values are read. */
struct setting {
	const struct yamlfile *file;
	const struct option *option;
	struct spec_entries *entries;
};

static void add_entry(const struct setting *setting, cJSON *owned_value, int line)
{
	*ARRAY_PUSH(setting->entries->items, setting->entries->count) =
		(struct spec_entry){ .option = setting->option, .value = owned_value, .line = line };
}

/* Only the option decides what a word is: `no` is false for a flag, and stays "no" in a variable. */
static cJSON *typed_value(const struct option *option, const char *text)
{
	SCOPED(str) char *word = xstrdup(text);

	for (char *at = word; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (option->type == ARG_FLAG && is_choice("true|yes|on|false|no|off", word))
		return cJSON_CreateBool(is_choice("true|yes|on", word));
	/* JSON may write a number as 1e3 or 2.0, which the command line does not take. */
	SCOPED(json) cJSON *number =
		option->type == ARG_INTEGER || option->type == ARG_DURATION ? json_parse(text) : NULL;

	/* A whole number written 1.000 may be meant as a thousand, so it is left to be refused. */
	if (isfinite(cJSON_GetNumberValue(number)) && !str_ends(text, ".000"))
		return json_steal(&number);
	return cJSON_CreateString(text);
}

static int add_text(const struct setting *setting, const char *text, int line, struct err *e)
{
	const struct option *option = setting->option;
	bool is_path = option->type == ARG_PATH || option->type == ARG_INPUT;
	SCOPED(json) cJSON *given = typed_value(option, text);
	cJSON *value = is_path && *text ? json_steal(&given) : params_convert(option, option->name, given, e);

	if (!value)
		return yamlfile_error(setting->file, line, e, "%s", e->msg);
	/* A flag that is off is the same as one that was never given. */
	if (cJSON_IsFalse(value)) {
		cJSON_Delete(value);
		value = NULL;
	}
	add_entry(setting, value, line);
	return 0;
}

static int refuse_shape(const struct setting *setting, const struct yamlfile_node *node, struct err *e)
{
	const struct option *option = setting->option;
	const char *wanted = option->type == ARG_FLAG ? "true or false" : str_or(option->value, "paths");

	if (node->kind == YAMLFILE_LIST)
		return yamlfile_error(setting->file, node->line, e,
				      "%s takes %s here, not a list; quote text that begins with '['", option->name,
				      wanted);
	if (node->kind == YAMLFILE_MAP)
		return yamlfile_error(
			setting->file, node->line, e,
			"%s takes %s here, not a map; check the indentation, and quote text that has ': '",
			option->name, wanted);
	return yamlfile_error(setting->file, node->line, e, "%s has an entry without a value: write '' for empty text",
			      option->name);
}

/* Whether the option's entries are KEY=VALUE, so that they may be written as a map. */
static bool takes_pairs(const struct option *option)
{
	return option->many && option->value && strchr(option->value, '=');
}

static int add_pairs(const struct setting *setting, const struct yamlfile_node *map, struct err *e)
{
	ARRAY_EACH(item, map->items, map->count) {
		const struct yamlfile_node *key = item->key, *value = item->value;
		struct setting unset = { .option = &RUN_OPTIONS[OPT_unset], .entries = setting->entries };

		if (value->kind == YAMLFILE_NULL && setting->option->id == OPT_env) {
			add_entry(&unset, cJSON_CreateString(key->text), key->line);
			continue;
		}
		if (value->kind != YAMLFILE_TEXT)
			return refuse_shape(setting, value, e);
		SCOPED(str) char *pair = xasprintf("%s=%s", key->text, value->text);

		if (add_text(setting, pair, key->line, e) < 0)
			return -1;
	}
	return 0;
}

static int add_list(const struct setting *setting, const struct yamlfile_node *list, struct err *e)
{
	ARRAY_EACH(item, list->items, list->count) {
		const struct yamlfile_node *value = item->value;
		int status;

		if (value->kind == YAMLFILE_MAP && takes_pairs(setting->option))
			status = add_pairs(setting, value, e);
		else if (value->kind == YAMLFILE_TEXT)
			status = add_text(setting, value->text, value->line, e);
		else
			status = refuse_shape(setting, value, e);
		if (status < 0)
			return -1;
	}
	return 0;
}

/* This is for an option whose one value has commas, as in --gpu-ids 0,1. */
static int add_joined(const struct setting *setting, const struct yamlfile_node *list, struct err *e)
{
	SCOPED(buf) struct buf joined = { 0 };

	ARRAY_EACH(item, list->items, list->count) {
		if (item->value->kind != YAMLFILE_TEXT)
			return refuse_shape(setting, item->value, e);
		buf_printf(&joined, "%s%s", joined.len ? "," : "", item->value->text);
	}
	return add_text(setting, buf_str(&joined), list->line, e);
}

/* A list may be written as one text: the runner's arguments as in a shell, and others one to a line after `|`. */
static int add_scalar(const struct setting *setting, const struct yamlfile_node *node, struct err *e)
{
	SCOPED(strv) struct strv texts = { 0 };
	bool has_lines = setting->option->many && node->is_block;

	if (setting->option->id == OPT_pytest_args) {
		if (!strv_split_words(&texts, node->text))
			return yamlfile_error(setting->file, node->line, e,
					      "pytest-args has a quote that is not closed");
	} else if (has_lines) {
		strv_split(&texts, node->text, "\n");
	} else {
		strv_push(&texts, node->text);
	}
	if (setting->entries->count + texts.count > MAX_JSON_VALUES)
		return yamlfile_error(setting->file, node->line, e, "the file has more than the limit of %d values",
				      MAX_JSON_VALUES);
	STRV_EACH(text, &texts)
		if (add_text(setting, text, node->line, e) < 0)
			return -1;
	return 0;
}

static int add_setting(const struct setting *setting, const struct yamlfile_node *node, struct err *e)
{
	const struct option *option = setting->option;

	if (node->kind == YAMLFILE_EMPTY)
		return 0;
	if (node->kind == YAMLFILE_TEXT)
		return add_scalar(setting, node, e);
	if (node->kind == YAMLFILE_MAP)
		return takes_pairs(option) ? add_pairs(setting, node, e) : refuse_shape(setting, node, e);
	/* A list that has a default, as stop-pattern has, is turned off by one empty entry. */
	if (node->kind == YAMLFILE_LIST && !node->count && option->many && option->fallback)
		return add_text(setting, "", node->line, e);
	if (!node->count) {
		add_entry(setting, NULL, node->line);
		return 0;
	}
	if (option->many)
		return add_list(setting, node, e);
	if (option->type == ARG_CHOICES || str_equal(option->value, "LIST"))
		return add_joined(setting, node, e);
	return refuse_shape(setting, node, e);
}

static const struct option *find_option(const char *name)
{
	if (option_is_called(&RUN_OPTIONS[OPT_paths], name))
		return &RUN_OPTIONS[OPT_paths];
	if (option_is_called(&RUN_OPTIONS[OPT_pytest_args], name))
		return &RUN_OPTIONS[OPT_pytest_args];
	return command_find_option(command_find("run"), name);
}

static int refuse_key(const struct yamlfile *file, const struct yamlfile_node *key, const char *name, struct err *e)
{
	struct suggestion suggestion = { .word = name };

	if (text_unicode_space(name, &(bool){ false }))
		return yamlfile_error(
			file, key->line, e,
			"this line begins with a no-break or other pasted space: indent it with plain ones");
	if (is_choice("profiles|profile", name))
		return yamlfile_error(
			file, key->line, e,
			"profiles are listed under 'profiles:' at the top of the file, and chosen with --profile");
	if (is_choice(ONLY_TYPED, name))
		return yamlfile_error(file, key->line, e, "--%s can only be given on the command line", name);
	if (is_choice("args|arguments|addopts", name))
		suggestion.best = RUN_OPTIONS[OPT_pytest_args].name;
	suggestion_offer(&suggestion, "profiles");
	suggestion_offer(&suggestion, RUN_OPTIONS[OPT_paths].name);
	suggestion_offer(&suggestion, RUN_OPTIONS[OPT_pytest_args].name);
	COMMAND_OPTION_EACH(option, command_find("run"))
		suggestion_offer(&suggestion, option->name);
	if (suggestion.best)
		return yamlfile_error(file, key->line, e, "there is no option '%.100s'. Did you mean '%s'?", key->text,
				      suggestion.best);
	return yamlfile_error(file, key->line, e, "there is no option '%.100s': 'campaign run --help-all' lists them",
			      key->text);
}

/* Returns the key as an option's name. It may have been written with "--", '_' or capitals. */
static struct param_key name_of(const struct yamlfile_node *key)
{
	struct param_key name;

	str_copy(name.text, sizeof name.text, key->text + (str_starts(key->text, "--") ? 2 : 0));
	for (char *at = name.text; *at; at++)
		*at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
	return name;
}

/* `campaign spec` writes `origins` for people. The other keys hold anchors, as in Compose's and GitLab's files. */
static bool is_ignored(const char *name)
{
	return str_equal(name, "origins") || str_starts_any(name, "x-|.");
}

static int read_options(const struct yamlfile *file, const struct yamlfile_node *map, struct spec_entries *entries,
			struct err *e)
{
	SCOPED(json) cJSON *lines = cJSON_CreateObject();

	if (map->kind == YAMLFILE_TEXT || map->kind == YAMLFILE_LIST)
		return yamlfile_error(file, map->line, e,
				      "write each option as 'option: value', with a space after the colon");
	ARRAY_EACH(item, map->items, map->count) {
		struct param_key name = name_of(item->key);

		if (is_ignored(name.text) || (map == file->root && str_equal(name.text, "profiles")))
			continue;
		struct setting setting = { .file = file, .option = find_option(name.text), .entries = entries };

		if (!setting.option || is_choice(ONLY_TYPED, name.text))
			return refuse_key(file, item->key, name.text, e);
		if (json_get(lines, setting.option->name))
			return yamlfile_error(file, item->key->line, e, "%s is also given on line %ld: keep one",
					      setting.option->name, json_int(lines, setting.option->name, 0));
		json_set_int(lines, setting.option->name, item->key->line);
		if (add_setting(&setting, item->value, e) < 0)
			return -1;
	}
	return 0;
}

static int read_profiles(const struct yamlfile *file, const struct yamlfile_node *map, struct spec_text *spec,
			 struct err *e)
{
	if (map->kind == YAMLFILE_TEXT || map->kind == YAMLFILE_LIST)
		return yamlfile_error(file, map->line, e,
				      "write each profile as 'NAME:', with its options indented below it");
	ARRAY_EACH(item, map->items, map->count) {
		if (spec->profile_count == MOST_PROFILES)
			return yamlfile_error(file, item->key->line, e,
					      "the file has more than the limit of %d profiles", MOST_PROFILES);
		struct spec_profile *profile = ARRAY_PUSH(spec->profiles, spec->profile_count);

		profile->name = xstrdup(item->key->text);
		if (read_options(file, item->value, &profile->entries, e) < 0)
			return -1;
	}
	return 0;
}

int spec_text_parse(struct spec_text *spec, const char *text, const char *name, struct err *e)
{
	SCOPED(yamlfile) struct yamlfile file = { 0 };

	*spec = (struct spec_text){ 0 };
	/* YAML would take JSON with a comma missing for other values, where it should name the mistake. */
	if (str_ends(name, ".json")) {
		SCOPED(json) cJSON *json = json_parse_file(text, name, e);

		if (!json)
			return -1;
	}
	if (yamlfile_parse(&file, text, name, e) < 0)
		return -1;
	if (!file.root)
		return 0;
	if (read_options(&file, file.root, &spec->common, e) < 0)
		return -1;
	ARRAY_EACH(item, file.root->items, file.root->count)
		if (str_equal(name_of(item->key).text, "profiles") && read_profiles(&file, item->value, spec, e) < 0)
			return -1;
	return 0;
}

int spec_text_use_profile(struct spec_text *spec, const char *name, struct err *e)
{
	SCOPED(strv) struct strv names = { 0 };

	ARRAY_EACH(profile, spec->profiles, spec->profile_count) {
		if (str_equal(profile->name, name)) {
			spec_entries_add(&spec->common, &profile->entries);
			return 0;
		}
		strv_push(&names, profile->name);
	}
	SCOPED(str) char *listed = strv_join_first(&names, MOST_PROFILES_NAMED);

	return err_input(e, "there is no profile '%s'; the file has %s", name, names.count ? listed : "no 'profiles:'");
}

void spec_text_drop(struct spec_text *spec)
{
	ARRAY_EACH(profile, spec->profiles, spec->profile_count) {
		free(profile->name);
		spec_entries_drop(&profile->entries);
	}
	free(spec->profiles);
	spec_entries_drop(&spec->common);
}
