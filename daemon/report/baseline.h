/* baseline.h - a campaign's failures, sorted into those that an earlier campaign had and those that are new. */
#pragma once

#include "daemon/report/diff.h"

/* Makes the `baseline` of `wait` and of a report, without its `fail_on`. proto/judgement.h reads it. */
cJSON *baseline_of_diff(const struct diff *diff);

/* The same for two sets of results in the store. */
cJSON *compare_with_baseline(struct store *store, struct scope scope, struct scope baseline);
