/* A run's options, in the two forms that repeat it. */
#include <string.h>

#include "common/secrets.h"
#include "common/text.h"
#include "daemon/intake/settings.h"
#include "daemon/report/report.h"
#include "proto/commands.h"
#include "proto/conditions.h"

cJSON *spec_of_options(const cJSON *options)
{
	cJSON *spec = json_copy(options);

	if (json_get(spec, "nodes"))
		json_set(spec, "paths", json_copy(json_get(spec, "nodes")));
	json_set_str(spec, "batch_mode", batch_mode_of(options));
	json_remove(spec, "handed_over");
	json_remove(spec, "nodes");
	json_remove(spec, "select");
	json_remove(spec, "signature");
	/* Release 1.1 stored options that did nothing, and a rerun inherits some that it has no use for. */
	JSON_EACH(option, options)
		if (conditions_why_idle("submit", option->string, options))
			json_remove(spec, option->string);
	/* A secret then comes from the environment of whoever submits. */
	for (int i = (int)json_count(spec, "env"); i-- > 0;)
		if (strstr(cJSON_GetArrayItem(json_get(spec, "env"), i)->valuestring, SECRET_MASK))
			cJSON_DeleteItemFromArray(json_get(spec, "env"), i);
	return spec;
}

static bool is_inherited(const cJSON *value, const cJSON *inherited)
{
	JSON_EACH(entry, inherited)
		if (cJSON_Compare(entry, value, true))
			return true;
	return false;
}

/* `inherited` has the entries to leave out. */
static void add_values(struct buf *line, const char *flag, const cJSON *values, const cJSON *inherited)
{
	bool several = cJSON_IsArray(values);

	for (const cJSON *value = several ? values->child : values; value; value = several ? value->next : NULL) {
		SCOPED(str) char *printed = json_text(value);

		if (cJSON_IsFalse(value) || is_inherited(value, inherited))
			continue;
		if (flag)
			buf_printf(line, " --%s", flag);
		if (!cJSON_IsTrue(value)) {
			buf_putc(line, ' ');
			text_add_shell_word(line, cJSON_IsString(value) ? value->valuestring : printed);
		}
	}
}

char *spec_command_line(const cJSON *run, const cJSON *first_options)
{
	const char *kind = json_str(run, "kind");
	const cJSON *submitted = json_get(json_get(run, "memory"), "submitted");
	const cJSON *options = submitted ? submitted : json_get(run, "options"),
		    *base = json_int(run, "number", 1) > 1 ? first_options : NULL;
	const struct command *command = command_find(str_equal(kind, "import") ? "import" : base ? "rerun" : "submit");
	struct buf line = { 0 };

	if (str_equal(kind, "bisect") || str_equal(kind, "diagnosis"))
		return NULL;
	buf_printf(&line, "campaign %s", command->name);
	if (base)
		buf_printf(&line, " %s%ld%s", str_equal(kind, "import") ? "--into " : "", json_int(run, "campaign", 0),
			   str_equal(kind, "diagnostic") ? " --diagnostic" : "");
	JSON_EACH(value, options) {
		const struct option *option = command_find_option(command, value->string);
		bool is_variable = is_choice("env|unset", value->string),
		     chooses = is_choice("regex|from_file|exclude|exclude_file|disabled_tests", value->string);

		if (conditions_why_idle(command->name, value->string, options))
			continue;
		if (!cJSON_IsNull(value) && (option || command_find_argument(command, value->string)) &&
		    (chooses || !cJSON_Compare(value, json_get(base, value->string), true)))
			add_values(&line, option ? option->name : NULL, value,
				   is_variable ? json_get(base, value->string) : NULL);
	}
	if (json_count(options, "pytest_args") &&
	    !cJSON_Compare(json_get(options, "pytest_args"), json_get(base, "pytest_args"), true)) {
		buf_puts(&line, " --");
		add_values(&line, NULL, json_get(options, "pytest_args"), NULL);
	}
	return buf_take(&line);
}

char *spec_set_line(long campaign, const cJSON *options)
{
	struct buf line = { 0 };

	buf_printf(&line, "campaign set %ld", campaign);
	JSON_EACH(value, options)
		if (command_find_option(command_find("set"), value->string))
			add_values(&line, command_find_option(command_find("set"), value->string)->name, value, NULL);
	return buf_take(&line);
}
