/*
 * commands.h - one entry per command and option.
 *
 * The client's parser, --help, the manual page and shell completion all walk these tables, and the daemon checks a
 * request's params against them. An option's param is its name with '_' for '-'.
 */
#pragma once

#include <stdbool.h>

enum arg_type {
	ARG_FLAG,
	ARG_TEXT,
	ARG_CAMPAIGN,
	ARG_INTEGER,  /* between min and max; or one of `choices` */
	ARG_DURATION, /* above zero; seconds in JSON */
	ARG_REGEX,
	ARG_CHOICE,
	ARG_CHOICES, /* several, with commas between */
	ARG_PATH,    /* made absolute */
	ARG_INPUT,   /* a path, made absolute, that the daemon reads */
	ARG_TESTS,   /* a path or node, relative to --dir */
	ARG_RETIRED, /* refused, with `help` as the advice */
};

struct option {
	const char *name;
	enum arg_type type;
	const char *value; /* what help calls the value */
	const char *help;
	const char *fallback; /* the default, as it would be typed */
	const char *choices;  /* separated by '|' */
	const char *alias;    /* other long names, separated by '|' */
	char letter;
	bool many;               /* repeatable; an array in JSON */
	bool greedy;             /* takes all the words up to the next option */
	bool choice_takes_limit; /* an integer's word may be followed by :N */
	bool value_is_optional;  /* of a repeatable option; without one it stands for all, and is true in JSON */
	bool required;
	bool local; /* the client acts on it, and does not send it */
	long min, max;
};

struct option_group {
	const char *title;
	const struct option *options; /* ends with a nameless one */
};

struct command {
	const char *name, *summary, *description, *examples;
	const struct option *arguments;           /* positional; ends with a nameless one */
	const struct option_group *const *groups; /* ends with NULL */
	bool takes_pytest_args;
	bool takes_command;     /* after "--", for the client to run */
	bool takes_environment; /* the client sends its environment and directory */
	const char *section;    /* starts a new heading in the list of commands */
};

/* Ends with a nameless one. */
extern const struct command COMMANDS[];

extern const struct option_group OPTIONS_COMMON, OPTIONS_PROJECT, OPTIONS_ENVIRONMENT, OPTIONS_CHOOSING,
	OPTIONS_SOURCES, OPTIONS_EXCLUDING, OPTIONS_LIMITS, OPTIONS_BATCHES, OPTIONS_DEVICES, OPTIONS_CLUSTER,
	OPTIONS_HEALTH, OPTIONS_WINDOWS, OPTIONS_TELLING, OPTIONS_RUN_TESTS, OPTIONS_SELECTION, OPTIONS_RULES,
	OPTIONS_DIAGNOSE, OPTIONS_DIAGNOSIS, OPTIONS_SERIES, OPTIONS_JUDGING, OPTIONS_SKIP_RULES, OPTIONS_UNDOING;

const struct command *command_find(const char *name);

/* The command's named options, one by one: start with *position 0. NULL at the end. */
const struct option *command_next_option(const struct command *command, int *position);

/* By name or alias, with '_' and '-' alike. */
const struct option *command_find_option(const struct command *command, const char *name);
const struct option *command_find_argument(const struct command *command, const char *name);

struct param_key {
	char text[48];
};
struct param_key option_key(const struct option *option);

/* Whether `word` is one of the '|'-separated `choices`. */
bool is_choice(const char *choices, const char *word);
