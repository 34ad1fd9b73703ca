/* skips.h - the part of the report's model that says why tests were skipped. */
#pragma once

#include "daemon/report/report.h"

/* Reads the rules that sort skip reasons into groups: the user's, from `path` or the state folder, and then ours. */
struct signer *skip_rules_new(const char *path, const char *home, struct err *e);

/* Gives each of the model's `skips` its `group`, and returns how many tests each group has. `rules` may be NULL. */
cJSON *skips_group(cJSON *skips, struct signer *rules);
