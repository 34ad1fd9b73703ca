/*
 * options.h - what describes an option, and the table of a run's options that is made from options.def.
 *
 * In a request or in the store, options are a JSON object. An option's key there is its name with '_' for '-'.
 */
#pragma once

#include "common/json.h"

enum arg_type {
	ARG_FLAG,
	ARG_TEXT,
	ARG_CAMPAIGN,
	ARG_INTEGER,  /* It lies between `min` and `max`, or is one of the words in `choices`. */
	ARG_DURATION, /* It is above zero, and is a number of seconds in JSON. */
	ARG_REGEX,
	ARG_REGEX_OR_TEXT, /* It need not be a valid pattern, since it may have been pasted from a report. */
	ARG_CHOICE,
	ARG_CHOICES, /* Several choices, with commas between. */
	ARG_PATH,    /* A path, which is made absolute. */
	ARG_INPUT,   /* The same, for a file that the daemon reads. */
	ARG_TESTS,   /* A path or a test's id, relative to --dir. */
	ARG_RETIRED, /* It is refused, with `help` as the advice. */
};

enum option_flag {
	INHERITED = 1 << 0,           /* A rerun has it unless it is given again. */
	SETTABLE = 1 << 1,            /* `campaign set` can change it in a live run. */
	SETTABLE_IN_TRIALS = 1 << 2,  /* It can even be set in a diagnosis, whose trials must stay alike. */
	DROPPED_IN_TRIALS = 1 << 3,   /* A diagnosis or bisection does not take it from the run that it examines. */
	AFFECTS_RESULTS = 1 << 4,     /* It can change a test's result, so comparisons of two runs show it. */
	APPENDS_IN_SET = 1 << 5,      /* `campaign set` adds to its entries instead of replacing them. */
	APPENDS_TO_FILE = 1 << 6,     /* The command line and a profile add to the entries of a spec. */
	CHOOSES_DEVICES = 1 << 7,     /* When it changes, the run's devices are chosen again. */
	SELECTS_TESTS = 1 << 8,       /* Reports show it as part of the run's selection. */
	SETS_VARIABLES = 1 << 9,      /* Its entries replace inherited ones variable by variable. */
	SAFE_TO_IMPORT = 1 << 10,     /* A rerun of somebody else's export takes it without asking. */
	RUNS_CODE = 1 << 11,          /* Such a rerun takes it only with --accept-settings. */
	SECRET_IN_COMMAND = 1 << 12,  /* It is a command or its arguments, and so may hold a secret. */
	SECRET_IN_VARIABLE = 1 << 13, /* Its entries are NAME=VALUE, and so may hold a secret. */
	NAMES_PROGRAM = 1 << 14,      /* It is a program's path, or a name to look for on PATH. */
	NAMES_TEST_ID = 1 << 15,      /* It may be an id as we showed it, with a secret in it masked. */
	NOT_STORED = 1 << 16,         /* It only steers the request, and the run does not keep it. */
	NOT_IN_SPEC_FILE = 1 << 17,   /* `campaign spec` leaves it out. */
	UNNAMED = 1 << 18,       /* There is no --NAME for it: it is a positional argument, or the daemon sets it. */
	COMMONLY_USED = 1 << 19, /* The short --help lists it. */
};

/* OPT_timeout and so on. A group has an id too, for the empty row that stands before its options. */
enum option_id {
	OPT_NONE,
#define GROUP(name, title) OPT_GROUP_##name,
#define OPTION(name, c_type, field, ...) OPT_##field,
#include "proto/options.def"
	OPTION_COUNT
};

struct option {
	const char *name;
	enum arg_type type;
	unsigned flags;
	enum option_id id;     /* OPT_NONE unless it is a row of options.def. */
	enum option_id undoes; /* For a --no-X, this is X. */
	const char *value;     /* What --help calls the value. */
	const char *help;
	const char *fallback; /* The default, as it would be typed. */
	const char *choices;  /* They are separated by '|'. */
	const char *alias;    /* Other long names, separated by '|'. */
	/* With an `undo_help`, `campaign set` has a --no-X. With an `undo_value` too, that can name single entries. */
	const char *undo_name, *undo_help, *undo_value;
	char letter;
	bool many;               /* It may be repeated, and is an array in JSON. */
	bool greedy;             /* It takes all the words up to the next option. */
	bool choice_takes_limit; /* The word of an ARG_INTEGER may be followed by :N. */
	bool choices_add_up;     /* Repeating an ARG_CHOICES, or an array in JSON, is the same as a list with commas. */
	bool value_is_optional;  /* Without a value it stands for all values, and is true in JSON. */
	bool or_file;            /* An ARG_CAMPAIGN takes the name of a file too. */
	bool required;
	bool local; /* The client acts on it, and does not send it. */
	long min, max;
};

struct option_group {
	const char *title;
	const struct option *options; /* The last one has no name. */
};

extern const struct option RUN_OPTIONS[OPTION_COUNT + 1];

#define GROUP(name, title) extern const struct option_group OPTIONS_##name;
#include "proto/options.def"

/* The --no-X options of `campaign set`. */
extern const struct option_group OPTIONS_UNDOING;

/* Walks the rows of options.def that have all of `wanted`. With 0 it walks them all. */
#define OPTION_EACH(option, wanted)                                                                                    \
	for (const struct option *option = RUN_OPTIONS; (option) < RUN_OPTIONS + OPTION_COUNT; (option)++)             \
		if ((option)->name && ((option)->flags & (wanted)) == (wanted))

/* The row of options.def for a key. If there is none it is an empty row, with OPT_NONE and no flags. */
const struct option *option_of_key(const char *key);

/* It is returned by value, so that it can be used inside a call. */
struct param_key {
	char text[48];
};
struct param_key option_key(const struct option *option);

/* Whether `word` is the option's name or one of its aliases, with '_' and '-' alike. */
bool option_is_called(const struct option *option, const char *word);

/* These read and write one option in JSON, for code that has no struct run_spec. They know nothing of defaults. */
cJSON *option_value(const cJSON *options, enum option_id id);
const char *option_text(const cJSON *options, enum option_id id);
void option_put(cJSON *options, enum option_id id, cJSON *owned_value);
#define KEY_OF(id) option_key(&RUN_OPTIONS[id]).text

/* The position of `word` among the '|'-separated `choices`, counted from 1; or 0 if it is none of them. */
int choice_number(const char *choices, const char *word);

static inline bool is_choice(const char *choices, const char *word)
{
	return choice_number(choices, word);
}
