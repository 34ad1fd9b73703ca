/*
 * undo.h - the --no-OPTION of `campaign set`.
 *
 * Its param is true, to remove the option from a run, or is a list of the entries to remove from it.
 */
#pragma once

#include "daemon/model/run_spec.h"

/* The option that a param of `set` takes back, or OPT_NONE. */
enum option_id undone_option(const cJSON *param);

/* Refuses params that name an entry which the run lacks, or that both set an option and take it back. */
int undo_check(const struct run_spec *spec, const cJSON *params, struct err *e);
void undo_options(struct run_spec *spec, const cJSON *params);
