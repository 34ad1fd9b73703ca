#include "proto/params.h"

#include "common/fs.h"
#include "common/regex.h"
#include "common/timefmt.h"
#include "proto/conditions.h"

/* One value as the user gave it, with what is needed to check it. */
struct value {
	const struct option *option;
	const char *label; /* What an error calls it: "--timeout", or "TEST". */
	const char *text;
	const char *cwd;
};

static cJSON *as_integer(const struct value *v, struct err *e)
{
	const struct option *option = v->option;
	long number;
	SCOPED(str) char *word = xstrndup(v->text, strcspn(v->text, ":"));
	bool is_limit = option->choice_takes_limit && is_choice(option->choices, word) && v->text[strlen(word)];

	if (is_choice(option->choices, v->text))
		return cJSON_CreateString(v->text);
	if (str_to_long(v->text + (is_limit ? strlen(word) + 1 : 0), &number) && number >= option->min &&
	    number <= option->max)
		return is_limit ? cJSON_CreateString(v->text) : cJSON_CreateNumber((double)number);
	err_format(e, ERR_INPUT, "%s: '%s' is not a whole number from %ld to %ld%s%s", v->label, v->text, option->min,
		   option->max, option->choices ? ", or " : "", str_or(option->choices, ""));
	return NULL;
}

static cJSON *as_duration(const struct value *v, struct err *e)
{
	double seconds;

	if (parse_duration(v->text, &seconds) && seconds > 0)
		return cJSON_CreateNumber(seconds);
	err_format(e, ERR_INPUT, "%s: '%s' is not a duration above zero: use 90, 2.5s, 15m or 1h30m", v->label,
		   v->text);
	return NULL;
}

static cJSON *as_path(const struct value *v, struct err *e)
{
	if (*v->text == '/' || (*v->text && v->cwd)) {
		SCOPED(str) char *path = path_absolute(v->cwd, v->text);

		return cJSON_CreateString(path);
	}
	err_format(e, ERR_INPUT, "%s: '%s' is not %s path", v->label, v->text, *v->text ? "an absolute" : "a");
	return NULL;
}

static cJSON *as_choices(const struct value *v, struct err *e)
{
	SCOPED(strv) struct strv words = { 0 };

	if (v->option->type == ARG_CHOICES)
		strv_split(&words, v->text, ", ");
	if (!words.count)
		strv_push(&words, v->text);
	STRV_EACH(word, &words) {
		if (!is_choice(v->option->choices, word)) {
			err_format(e, ERR_INPUT, "%s: '%s' is not one of %s", v->label, word, v->option->choices);
			return NULL;
		}
	}
	SCOPED(str) char *list = strv_join(&words, ",");

	return cJSON_CreateString(list);
}

static cJSON *convert_text(const struct value *v, struct err *e)
{
	switch (v->option->type) {
	case ARG_INTEGER:
		return as_integer(v, e);
	case ARG_DURATION:
		return as_duration(v, e);
	case ARG_PATH:
	case ARG_INPUT:
		return as_path(v, e);
	case ARG_REGEX: {
		SCOPED(regex) struct regex *regex = regex_compile(v->text, v->label, e);

		return regex ? cJSON_CreateString(v->text) : NULL;
	}
	case ARG_CHOICE:
	case ARG_CHOICES:
		return as_choices(v, e);
	case ARG_RETIRED:
		err_format(e, ERR_INPUT, "%s is not needed here: %s", v->label, v->option->help);
		return NULL;
	case ARG_FLAG:
		err_format(e, ERR_INPUT, "%s is true or false, not '%s'", v->label, v->text);
		return NULL;
	case ARG_TEXT:
	case ARG_REGEX_OR_TEXT:
	case ARG_CAMPAIGN:
	case ARG_TESTS:
		break;
	}
	return cJSON_CreateString(v->text);
}

static cJSON *convert_one(struct value v, const cJSON *given, struct err *e)
{
	SCOPED(str) char *printed = cJSON_IsString(given) ? NULL : json_text(given);

	if (v.option->type == ARG_FLAG && cJSON_IsBool(given))
		return json_copy(given);
	if (printed && !cJSON_IsNumber(given) && v.option->type != ARG_RETIRED) {
		err_format(e, ERR_INPUT, "%s takes %s, not %.200s", v.label, str_or(v.option->value, "true or false"),
			   printed);
		return NULL;
	}
	v.text = printed ? printed : given->valuestring;
	return convert_text(&v, e);
}

static cJSON *convert_list_of_choices(struct value v, const cJSON *given, struct err *e)
{
	SCOPED(buf) struct buf list = { 0 };

	JSON_EACH(item, given) {
		SCOPED(json) cJSON *converted = convert_one(v, item, e);

		if (!converted)
			return NULL;
		buf_printf(&list, "%s%s", list.len ? "," : "", converted->valuestring);
	}
	v.text = buf_str(&list);
	return as_choices(&v, e);
}

static cJSON *convert(struct value v, const cJSON *given, struct err *e)
{
	if (v.option->value_is_optional && cJSON_IsBool(given))
		return json_copy(given);
	if (v.option->choices_add_up && cJSON_IsArray(given))
		return convert_list_of_choices(v, given, e);
	if (!v.option->many)
		return convert_one(v, given, e);
	SCOPED(json) cJSON *list = cJSON_CreateArray();

	VALUE_EACH(item, given) {
		cJSON *converted = convert_one(v, item, e);

		if (!converted)
			return NULL;
		cJSON_AddItemToArray(list, converted);
	}
	return json_steal(&list);
}

cJSON *params_convert(const struct option *option, const char *label, const cJSON *given, struct err *e)
{
	return convert_one((struct value){ .option = option, .label = label }, given, e);
}

int params_unknown_option(const struct command *command, const char *name, struct err *e)
{
	struct suggestion suggestion = { .word = name };

	COMMAND_OPTION_EACH(option, command)
		suggestion_offer(&suggestion, option->name);
	if (suggestion.best)
		return err_input(e, "%s has no option --%s. Did you mean --%s?", command->name, name, suggestion.best);
	return err_input(e, "%s has no option --%s: see 'campaign %s --help'%s", command->name, name, command->name,
			 command->takes_pytest_args ? ", and put pytest's own arguments after --" : "");
}

/* Finds one of the params that the client adds by itself, which have no --NAME. */
static const struct option *find_implied(const struct command *command, const char *name)
{
	static const struct option environment = {
		.name = "environment", .type = ARG_TEXT, .value = "NAME=VALUE strings", .many = true
	};
	static const struct option from_spec = { .name = "from-spec", .type = ARG_TEXT, .value = "keys", .many = true };
	static const struct option baseline = {
		.name = "baseline", .type = ARG_CAMPAIGN, .value = "ID|FILE", .or_file = true
	};
	static const struct option cwd = { .name = "cwd", .type = ARG_PATH, .value = "a folder" };

	if (command->takes_pytest_args && option_is_called(&RUN_OPTIONS[OPT_pytest_args], name))
		return &RUN_OPTIONS[OPT_pytest_args];
	if (is_choice("submit|audit", command->name) && option_is_called(&RUN_OPTIONS[OPT_tied_to], name))
		return &RUN_OPTIONS[OPT_tied_to];
	if (str_equal(command->name, "submit") && option_is_called(&baseline, name))
		return &baseline;
	if (command->takes_pytest_args && option_is_called(&RUN_OPTIONS[OPT_spec_lines], name))
		return &RUN_OPTIONS[OPT_spec_lines];
	if (command->takes_pytest_args && option_is_called(&from_spec, name))
		return &from_spec;
	if (command->takes_environment && option_is_called(&environment, name))
		return &environment;
	return option_is_called(&cwd, name) ? &cwd : NULL;
}

cJSON *params_normalize(const struct command *command, const cJSON *params, const char *cwd, struct err *e)
{
	SCOPED(json) cJSON *normal = cJSON_CreateObject();

	JSON_EACH(given, params) {
		const struct option *argument = command_find_argument(command, given->string);
		const struct option *option = argument ? argument : command_find_option(command, given->string);
		char label[64];

		if (!option)
			option = find_implied(command, given->string);
		if (!option) {
			params_unknown_option(command, given->string, e);
			return NULL;
		}
		if (cJSON_IsNull(given))
			continue;
		snprintf(label, sizeof label, "%s%s", argument ? "" : "--", argument ? option->value : option->name);
		cJSON *value = convert((struct value){ .option = option, .label = label, .cwd = cwd }, given, e);

		if (!value)
			return NULL;
		json_set(normal, option_key(option).text, value);
	}
	return json_steal(&normal);
}

static bool is_missing(const struct option *option, const cJSON *params)
{
	const cJSON *value = json_get(params, option_key(option).text);

	return option->required && (option->many ? !json_first(value) : !str_or(cJSON_GetStringValue(value), NULL));
}

int params_check_required(const struct command *command, const cJSON *params, struct err *e)
{
	for (const struct option *option = command->arguments; option && option->name; option++)
		if (is_missing(option, params))
			return err_input(e, "%s needs %s: see 'campaign %s --help'", command->name,
					 str_or(option->choices, option->value), command->name);
	COMMAND_OPTION_EACH(option, command)
		if (is_missing(option, params))
			return err_input(e, "%s needs --%s %s", command->name, option->name, option->value);
	return conditions_need_campaign(command->name) ? 0 : conditions_check(command->name, params, params, e);
}

cJSON *params_default(const struct option *option)
{
	SCOPED(json) cJSON *typed = cJSON_CreateString(option->fallback);

	return typed ? convert((struct value){ .option = option, .label = "" }, typed, &(struct err){ 0 }) : NULL;
}

void params_add_defaults(const struct command *command, cJSON *params)
{
	COMMAND_OPTION_EACH(option, command)
		if (option->fallback && !json_get(params, option_key(option).text))
			json_set(params, option_key(option).text, params_default(option));
}
