#include "proto/spec_entries.h"

#include "common/index.h"
#include "proto/conditions.h"

/* The daemon runs the tests of all these options together. */
static bool names_tests(enum option_id id)
{
	return id == OPT_paths || id == OPT_input_files || id == OPT_from_file || id == OPT_rerun_failed;
}

/* Whether `stronger`, a param, leaves no place for any entry of the option. */
static bool replaces(const cJSON *stronger, const struct option *option)
{
	enum option_id id = option_of_key(stronger->string)->id;

	if (str_equal(stronger->string, option_key(option).text)) {
		bool turns_off = option->fallback && str_equal(cJSON_GetStringValue(json_first(stronger)), "");

		return !(option->flags & APPENDS_TO_FILE) || cJSON_IsNull(stronger) || turns_off;
	}
	if (cJSON_IsNull(stronger))
		return false;
	if (names_tests(id) && names_tests(option->id))
		return true;
	return conditions_replaces_devices(id, option->id) || (id == OPT_gtest && option->id == OPT_ctest) ||
	       (id == OPT_ctest && option->id == OPT_gtest);
}

static bool is_replaced(const struct option *option, const cJSON *stronger)
{
	JSON_EACH(param, stronger)
		if (replaces(param, option))
			return true;
	return false;
}

static void note_variables(struct string_index *variables, const cJSON *params)
{
	OPTION_EACH(option, SETS_VARIABLES) {
		JSON_EACH(entry, option_value(params, option->id)) {
			SCOPED(str) char *name = env_name(entry->valuestring);

			*string_index_at(variables, name) = 1;
		}
	}
}

void spec_entries_override(struct spec_entries *entries, const cJSON *stronger)
{
	SCOPED(string_index) struct string_index variables = { 0 };
	const struct option *last = NULL;
	bool is_gone = false;
	size_t kept = 0;

	note_variables(&variables, stronger);
	ARRAY_EACH(entry, entries->items, entries->count) {
		bool sets_variable = entry->value && entry->option->flags & SETS_VARIABLES;
		SCOPED(str) char *name = sets_variable ? env_name(entry->value->valuestring) : NULL;

		if (entry->option != last)
			is_gone = is_replaced(entry->option, stronger);
		last = entry->option;
		if (!entry->value || is_gone || (name && string_index_get(&variables, name)))
			cJSON_Delete(entry->value);
		else
			entries->items[kept++] = *entry;
	}
	entries->count = kept;
}

void spec_entries_add(struct spec_entries *entries, struct spec_entries *stronger)
{
	SCOPED(json) cJSON *params = spec_entries_to_params(stronger);

	spec_entries_override(entries, params);
	ARRAY_EACH(entry, stronger->items, stronger->count)
		*ARRAY_PUSH(entries->items, entries->count) = *entry;
	stronger->count = 0;
}

cJSON *spec_entries_to_params(const struct spec_entries *entries)
{
	cJSON *params = cJSON_CreateObject();

	ARRAY_EACH(entry, entries->items, entries->count) {
		struct param_key key = option_key(entry->option);

		if (entry->value && entry->option->many)
			cJSON_AddItemToArray(json_array_at(params, key.text), json_copy(entry->value));
		else if (!json_get(params, key.text))
			json_set(params, key.text, json_copy(entry->value));
	}
	return params;
}

void spec_entries_drop(struct spec_entries *entries)
{
	ARRAY_EACH(entry, entries->items, entries->count)
		cJSON_Delete(entry->value);
	free(entries->items);
}
