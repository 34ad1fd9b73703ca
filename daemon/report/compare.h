/* compare.h - what changed between two campaigns or runs. */
#pragma once

#include "daemon/report/baseline.h"

/* As `compare` prints it. */
cJSON *compare_scopes(struct store *store, struct scope a, struct scope b);

/* { key, a, b } for each difference in environment and options. A campaign's are those of its run 1. */
cJSON *compare_settings(struct store *store, struct scope a, struct scope b);
