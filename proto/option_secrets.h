/*
 * option_secrets.h - the secrets in a run's options, or in the params of a request.
 *
 * Only options that hold variables, commands or arguments are searched. Ids, patterns and notes are left out, because a
 * word of theirs that was taken for a secret would be masked everywhere.
 */
#pragma once

#include "common/json.h"

/* Adds them to `values`, as secrets_of does. */
void secrets_of_options(const cJSON *options, struct strv *values);

/* Whether a mask stands in a command or its arguments where a secret was, as it does in a spec or an export. */
bool option_has_masked_secret(const cJSON *option);
