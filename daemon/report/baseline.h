/* baseline.h - a campaign's failures, sorted into those that are known and those that are new. */
#pragma once

#include "daemon/report/baseline_file.h"

/* Makes the `baseline` of `wait` and of a report, without its `fail_on`. proto/judgement.h reads it. */
cJSON *baseline_of_diff(const struct diff *diff);

/* The same for two sets of results in the store. */
cJSON *compare_with_baseline(struct store *store, struct scope scope, struct scope baseline);

/* The same against a file. It adds `file`, and for a list `reasons` and `unmatched`. */
cJSON *compare_with_baseline_file(struct store *store, struct scope scope, const struct baseline_file *file);

/*
 * The answer of `campaign baseline`: the `nodeid` and `reason` of each failure of the file, or else of the scope. An id
 * that a list can hold only in double quotes is also given in that form, as `quoted`.
 */
cJSON *baseline_failures(struct store *store, struct scope scope, const struct baseline_file *file);
