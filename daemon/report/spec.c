/* A run's options, in the two forms that repeat it. */
#include "common/secrets.h"
#include "daemon/model/run_spec.h"
#include "daemon/report/report.h"
#include "proto/commands.h"
#include "proto/conditions.h"

cJSON *spec_of_options(const cJSON *options)
{
	SCOPED(run_spec) struct run_spec spec = run_spec_of(options);

	/* A new campaign takes the tests that a rerun named as its paths. */
	if (run_spec_has(&spec, OPT_nodes))
		run_spec_set(&spec, OPT_paths, json_from_strv(&spec.nodes));
	run_spec_set_choice(&spec, OPT_batch_mode, spec.batch_mode);
	/* Release 1.1 stored options that did nothing, and a rerun inherits some that it has no use for. */
	OPTION_EACH(option, 0)
		if (option->flags & NOT_IN_SPEC_FILE || conditions_why_idle("submit", option_key(option).text, options))
			run_spec_remove(&spec, option->id);
	/* A variable with a secret is left out, so that it comes from the environment of whoever submits the spec. */
	for (size_t i = spec.env.count; i-- > 0;)
		if (strstr(spec.env.items[i], SECRET_MASK))
			run_spec_remove_entry(&spec, OPT_env, i);
	return json_steal(&spec.json);
}

/* `inherited` has the entries to leave out. */
static void add_values(struct buf *line, const char *flag, const cJSON *values, const cJSON *inherited)
{
	bool several = cJSON_IsArray(values);

	for (const cJSON *value = several ? values->child : values; value; value = several ? value->next : NULL) {
		SCOPED(str) char *printed = json_text(value);

		if (cJSON_IsFalse(value) || json_contains(inherited, value))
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
	const char *first = option_value(options, OPT_list) || option_value(options, OPT_skipped) ? "audit" : "submit";
	const struct command *command = command_find(str_equal(kind, "import") ? "import" : base ? "rerun" : first);
	struct buf line = { 0 };

	if (is_choice("bisect|diagnosis|culprit", kind))
		return NULL;
	buf_printf(&line, "campaign %s", command->name);
	if (base)
		buf_printf(&line, " %s%ld%s", str_equal(kind, "import") ? "--into " : "", json_int(run, "campaign", 0),
			   str_equal(kind, "diagnostic") ? " --diagnostic" : "");
	/* The line has all that a file gave, and campaign.yaml would add its lists to that once more. */
	if (!base && option_value(options, OPT_spec_lines))
		buf_puts(&line, " --no-spec");
	JSON_EACH(value, options) {
		const struct option *option = command_find_option(command, value->string);
		unsigned flags = option_of_key(value->string)->flags;

		if (conditions_why_idle(command->name, value->string, options))
			continue;
		if (!cJSON_IsNull(value) && (option || command_find_argument(command, value->string)) &&
		    (!(flags & INHERITED) || !cJSON_Compare(value, json_get(base, value->string), true)))
			add_values(&line, option ? option->name : NULL, value,
				   flags & SETS_VARIABLES ? json_get(base, value->string) : NULL);
	}
	const cJSON *arguments = option_value(options, OPT_pytest_args);

	if (json_first(arguments) && !cJSON_Compare(arguments, option_value(base, OPT_pytest_args), true)) {
		buf_puts(&line, " --");
		add_values(&line, NULL, arguments, NULL);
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
