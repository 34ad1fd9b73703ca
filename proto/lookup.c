/* Finding things in the command table. */
#include <string.h>

#include "common/text.h"
#include "proto/commands.h"

const struct command *command_find(const char *name)
{
	for (const struct command *command = COMMANDS; command->name; command++)
		if (str_equal(command->name, name))
			return command;
	return NULL;
}

const struct option *command_next_option(const struct command *command, int *position)
{
	int skip = (*position)++;

	for (const struct option_group *const *group = command->groups; *group; group++)
		for (const struct option *option = (*group)->options; option->name; option++)
			if (!skip--)
				return option;
	return NULL;
}

bool is_choice(const char *choices, const char *word)
{
	for (size_t length; choices && *choices; choices += length + (choices[length] == '|')) {
		length = strcspn(choices, "|");
		if (length == strlen(word) && !strncmp(choices, word, length))
			return true;
	}
	return false;
}

static struct param_key respell(const char *name, char from, char to)
{
	struct param_key key;

	str_copy(key.text, sizeof key.text, name);
	for (char *at = key.text; (at = strchr(at, from));)
		*at = to;
	return key;
}

const struct option *command_find_option(const struct command *command, const char *name)
{
	struct param_key dashed = respell(name, '_', '-');
	const struct option *option;

	for (int position = 0; (option = command_next_option(command, &position));)
		if (str_equal(option->name, dashed.text) || is_choice(option->alias, dashed.text))
			return option;
	return NULL;
}

const struct option *command_find_argument(const struct command *command, const char *name)
{
	for (const struct option *argument = command->arguments; argument && argument->name; argument++)
		if (str_equal(argument->name, name))
			return argument;
	return NULL;
}

struct param_key option_key(const struct option *option)
{
	return respell(option->name, '-', '_');
}
