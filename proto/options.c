#include "proto/options.h"

#include <string.h>

#include "common/text.h"
#include "proto/limits.h"

/* The rows of the groups are left empty, so each ends the list of the group before it. */
const struct option RUN_OPTIONS[OPTION_COUNT + 1] = {
#define OPTION(long_name, c_type, field, arg_type, option_flags, ...)                                                  \
	[OPT_##field] = { .name = long_name,                                                                           \
			  .undo_name = "no-" long_name,                                                                \
			  .id = OPT_##field,                                                                           \
			  .type = arg_type,                                                                            \
			  .flags = option_flags,                                                                       \
			  .many = __builtin_types_compatible_p(c_type, struct strv),                                   \
			  __VA_ARGS__ },
#include "proto/options.def"
};

#define GROUP(name, heading)                                                                                           \
	const struct option_group OPTIONS_##name = { .title = heading, .options = &RUN_OPTIONS[OPT_GROUP_##name + 1] };
#include "proto/options.def"

static struct option undoing[OPTION_COUNT];
const struct option_group OPTIONS_UNDOING = { .title = "Removing options", .options = undoing };

/* The preprocessor cannot pick out the rows that have an `undo_help`, so this does it before main() begins. */
__attribute__((constructor)) static void list_undoing_options(void)
{
	struct option *next = undoing;

	OPTION_EACH(option, SETTABLE) {
		if (!option->undo_help)
			continue;
		/* A file that is only named, to be taken back, is not read. */
		enum arg_type entry_type = option->type == ARG_INPUT ? ARG_PATH : option->type;

		*next++ = (struct option){ .name = option->undo_name,
					   .type = option->undo_value ? entry_type : ARG_FLAG,
					   .undoes = option->id,
					   .value = option->undo_value,
					   .help = option->undo_help,
					   .many = option->undo_value,
					   .value_is_optional = option->undo_value };
	}
}

int choice_number(const char *choices, const char *word)
{
	for (int number = 1; choices && *choices; number++) {
		size_t length = strcspn(choices, "|");

		if (length == strlen(word) && !strncmp(choices, word, length))
			return number;
		choices += choices[length] ? length + 1 : length;
	}
	return 0;
}

static struct param_key respell(const char *name, char from, char to)
{
	struct param_key key;

	str_copy(key.text, sizeof key.text, name);
	for (char *at = key.text; (at = strchr(at, from));)
		*at = to;
	return key;
}

struct param_key option_key(const struct option *option)
{
	return respell(option->name, '-', '_');
}

bool option_is_called(const struct option *option, const char *word)
{
	struct param_key dashed = respell(word, '_', '-');

	return str_equal(option->name, dashed.text) || is_choice(option->alias, dashed.text);
}

const struct option *option_of_key(const char *key)
{
	struct param_key dashed = respell(str_or(key, ""), '_', '-');

	OPTION_EACH(option, 0)
		if (str_equal(option->name, dashed.text))
			return option;
	return &RUN_OPTIONS[OPT_NONE];
}

cJSON *option_value(const cJSON *options, enum option_id id)
{
	return json_get(options, KEY_OF(id));
}

const char *option_text(const cJSON *options, enum option_id id)
{
	return cJSON_GetStringValue(option_value(options, id));
}

void option_put(cJSON *options, enum option_id id, cJSON *owned_value)
{
	json_set(options, KEY_OF(id), owned_value);
}
