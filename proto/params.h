/* params.h - checking a request's params against the table of commands. Both the client and the daemon do it. */
#pragma once

#include "proto/commands.h"

/* Walks the elements of an array, or else the one value itself, as for an option that may or may not be repeated. */
#define VALUE_EACH(item, param)                                                                                        \
	for (cJSON *item = cJSON_IsArray(param) ? (param)->child : (cJSON *)(param); item;                             \
	     (item) = cJSON_IsArray(param) ? (item)->next : NULL)

/*
 * Returns params in their one stored form: canonical keys, numbers for integers and durations, arrays for repeatable
 * options, and paths made absolute from `cwd` (NULL: they must be absolute). Nulls are left out.
 */
cJSON *params_normalize(const struct command *command, const cJSON *params, const char *cwd, struct err *e);

/* Does the same for one value, or one element of a list. A path must be absolute. `label` names it in an error. */
cJSON *params_convert(const struct option *option, const char *label, const cJSON *given, struct err *e);

/* Refuses params that lack what is required, or that show by themselves that one of them would do nothing. */
int params_check_required(const struct command *command, const cJSON *params, struct err *e);

/* The option's default in that form, or NULL if it has none. The caller frees it. */
cJSON *params_default(const struct option *option);

/* Adds the default of each option that has one and is not given. */
void params_add_defaults(const struct command *command, cJSON *params);

/* Words the error for an option that the command does not have, with a suggestion. Returns -1. */
int params_unknown_option(const struct command *command, const char *name, struct err *e);
