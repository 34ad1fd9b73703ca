/* args.h - the command line, as params for the daemon and options for the client itself. */
#pragma once

#include "proto/commands.h"
#include "proto/spec_entries.h"

struct invocation {
	const struct command *command;
	cJSON *params; /* What is sent to the daemon. */
	cJSON *local;  /* The options that the client acts on itself. */
	bool json;
	struct strv spooled; /* Temporary copies of the pipes that were given as files. */
	char *spec_name;     /* The file that options were read from, or NULL. */
	struct spec_entries from_spec;
};

/* `words` are those after the command's name. */
int args_parse(struct invocation *call, const struct command *command, char **words, struct err *e);
void invocation_drop(struct invocation *call);

/* The option that a word such as "--timeout", "--timeout=5m", "-j" or "-j4" names; or NULL. */
const struct option *args_find_option(const struct command *command, const char *word);
