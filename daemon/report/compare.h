/* compare.h - what changed between two campaigns or runs. */
#pragma once

#include "daemon/store/store.h"

/* Makes the answer of `compare`. */
cJSON *compare_scopes(struct store *store, struct scope a, struct scope b);

/* Returns { key, a, b } for each difference in environment and options. For a campaign, its run 1 is compared. */
cJSON *compare_settings(struct store *store, struct scope a, struct scope b);
