#include "daemon/intake/undo.h"

#include <string.h>

#include "common/fs.h"
#include "common/text.h"
#include "proto/commands.h"

const char *undone_key(const cJSON *param)
{
	return str_starts(param->string, "no_") ? param->string + strlen("no_") : NULL;
}

static char *absolute_test(const char *dir, const char *given)
{
	SCOPED(str) char *copy = xstrdup(given);

	return path_absolute(dir, text_trim_pasted(copy));
}

/* An excluded test may be spelled in any way that means the same, and a --timeout-for rule by its pattern alone. */
static bool names_entry(const cJSON *options, const char *key, const char *named, const char *entry)
{
	if (str_equal(key, "exclude")) {
		SCOPED(str) char *left = absolute_test(json_str(options, "dir"), named);
		SCOPED(str) char *right = absolute_test(json_str(options, "dir"), entry);

		return str_equal(left, right);
	}
	return str_equal(named, entry) || (str_equal(key, "timeout_for") && str_starts(entry, named) &&
					   strrchr(entry, '=') == entry + strlen(named));
}

static bool has_entry(const cJSON *options, const char *key, const char *named)
{
	JSON_EACH(entry, json_get(options, key))
		if (names_entry(options, key, named, entry->valuestring))
			return true;
	return false;
}

int undo_check(const cJSON *options, const cJSON *params, struct err *e)
{
	JSON_EACH(param, params) {
		const char *key = undone_key(param);

		if (!key)
			continue;
		const struct option *option = command_find_option(command_find("set"), key);

		/* For a repeatable option the two together replace entries. */
		if (!option->many && cJSON_IsTrue(param) && json_get(params, key))
			return err_input(e, "give --%s or --no-%s, not both", option->name, option->name);
		JSON_EACH(named, param)
			if (!has_entry(options, key, named->valuestring))
				return err_input(
					e,
					"--no-%s: the run has no --%s '%.300s'; name one as 'campaign spec' shows it, "
					"or none to take them all back",
					option->name, option->name, named->valuestring);
	}
	return 0;
}

void undo_options(cJSON *options, const cJSON *params)
{
	JSON_EACH(param, params) {
		const char *key = undone_key(param);

		if (!key)
			continue;
		cJSON *entries = json_get(options, key);

		JSON_EACH(named, param)
			for (int i = cJSON_GetArraySize(entries); i-- > 0;)
				if (names_entry(options, key, named->valuestring,
						cJSON_GetArrayItem(entries, i)->valuestring))
					cJSON_DeleteItemFromArray(entries, i);
		if (cJSON_IsTrue(param) || (cJSON_IsArray(param) && !json_first(entries)))
			json_remove(options, key);
	}
}
