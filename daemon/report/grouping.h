/* grouping.h - results --group-by. */
#pragma once

#include "daemon/triage/filter.h"

/* `key` is signature, suite or class. Each group has it, `count`, `counts` and `nodeids`; the largest is first. */
cJSON *group_nodes(struct store *store, struct scope scope, const struct filter *filter, struct signer *signer,
		   const char *key);
