/*
 * commands.h - the table of commands, with their arguments and options.
 *
 * The client's parser, --help, the manual page and shell completion all walk this table, and the daemon checks a
 * request's params against it. The options of a run are in options.def.
 */
#pragma once

#include "proto/options.h"

struct command {
	const char *name, *summary, *description, *examples;
	const struct option *arguments;           /* The positional ones. The last has no name. */
	const struct option_group *const *groups; /* The last is NULL. */
	bool only_settable;                       /* Of the run's options in its groups, it takes only the SETTABLE. */
	bool takes_pytest_args;                   /* The words after "--" go to the test framework. */
	bool takes_command;                       /* The words after "--" are a command for the client to run. */
	bool takes_environment;                   /* The client sends its environment and its folder. */
	bool commonly_used;                       /* The short `campaign --help` lists it. */
	const char *section;                      /* It starts a new heading in the list of commands. */
};

/* The last one has no name. */
extern const struct command COMMANDS[];

/* --json, --help and --help-all, which every command has. */
extern const struct option_group OPTIONS_COMMON;

const struct command *command_find(const char *name);

/* Like command_find, but also knows `page`, which is a method of the socket and no command of the client. */
const struct command *command_of_method(const char *name);

/* Whether --help and the manual list this option, which is from one of the command's groups. */
bool command_shows(const struct command *command, const struct option *option);

/* The command's named option after `previous`, or its first if that is NULL. Returns NULL after the last. */
const struct option *command_next_option(const struct command *command, const struct option *previous);
#define COMMAND_OPTION_EACH(item, command)                                                                             \
	for (const struct option *item = NULL; ((item) = command_next_option(command, item));)

/* These return NULL if the command has none of that name. */
const struct option *command_find_option(const struct command *command, const char *name);
const struct option *command_find_argument(const struct command *command, const char *name);
