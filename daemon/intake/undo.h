/*
 * undo.h - the --no-OPTION of `campaign set`.
 *
 * The param "no_KEY" is true, to remove the option KEY from a run, or is a list of the entries to remove from it.
 */
#pragma once

#include "common/err.h"
#include "common/json.h"

/* The KEY of a param "no_KEY", or NULL for any other param. */
const char *undone_key(const cJSON *param);

/* Refuses params that name an entry which `options` lacks, or that both set an option and take it back. */
int undo_check(const cJSON *options, const cJSON *params, struct err *e);
void undo_options(cJSON *options, const cJSON *params);
