/* lookup.c - finding a command, or one of its options, in the table of commands.c. */
#include "common/text.h"
#include "proto/commands.h"

const struct command *command_find(const char *name)
{
	for (const struct command *command = COMMANDS; command->name; command++)
		if (str_equal(command->name, name))
			return command;
	return NULL;
}

static bool command_takes(const struct command *command, const struct option *option)
{
	if (option->id && command->only_settable)
		return option->flags & SETTABLE;
	return !(option->flags & UNNAMED);
}

bool command_shows(const struct command *command, const struct option *option)
{
	return command_takes(command, option) && option->type != ARG_RETIRED;
}

const struct option *command_next_option(const struct command *command, int *position)
{
	int skip = (*position)++;

	for (const struct option_group *const *group = command->groups; *group; group++)
		for (const struct option *option = (*group)->options; option->name; option++)
			if (command_takes(command, option) && !skip--)
				return option;
	return NULL;
}

const struct option *command_find_option(const struct command *command, const char *name)
{
	const struct option *option;

	for (int position = 0; (option = command_next_option(command, &position));)
		if (option_is_called(option, name))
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
