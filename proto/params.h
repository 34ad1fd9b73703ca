/* params.h - checking a command's params against the table. The client does it early, and the daemon always. */
#pragma once

#include "common/err.h"
#include "common/json.h"
#include "proto/commands.h"

/*
 * Returns params in their one stored form: canonical keys, numbers for integers and durations, arrays for repeatable
 * options, and paths made absolute from `cwd` (NULL: they must be absolute). Nulls are left out.
 */
cJSON *params_normalize(const struct command *command, const cJSON *params, const char *cwd, struct err *e);

/* Refuses params that lack what is required, or that show by themselves that one of them would do nothing. */
int params_check_required(const struct command *command, const cJSON *params, struct err *e);

/* Adds the default of each option that has one and is not given. */
void params_add_defaults(const struct command *command, cJSON *params);

/* Words the error for an option that the command does not have, with a suggestion. Returns -1. */
int params_unknown_option(const struct command *command, const char *name, struct err *e);
