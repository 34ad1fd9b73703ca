/* shell.h - the variables of the submitter's shell that a repro command must set again. */
#pragma once

#include "daemon/store/store.h"

/*
 * The run's document "project" with one more member, `shell`: a list of "NAME=VALUE" for the variables that bear on
 * the tests or the GPU stack. None of them holds a secret. The caller frees the result.
 */
cJSON *project_with_shell(struct store *store, struct scope run);
