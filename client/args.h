/* args.h - the command line, as params for the daemon and options for the client itself. */
#pragma once

#include "common/err.h"
#include "common/json.h"
#include "proto/commands.h"

struct invocation {
	const struct command *command;
	cJSON *params, *local;
	bool json;
	struct strv spooled; /* temporary copies of pipes that were given as files */
};

/* `words` are those after the command's name. With --help, nothing else is checked. */
int args_parse(struct invocation *call, const struct command *command, char **words, struct err *e);
void invocation_drop(struct invocation *call);
