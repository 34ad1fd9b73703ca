/* baseline.h - a campaign's failures, sorted into those that an earlier campaign had and those that are news. */
#pragma once

#include "daemon/report/diff.h"

/* The `baseline` of `wait` and of a report, as docs/protocol.md describes it, but for `fail_on`. */
cJSON *baseline_of_diff(const struct diff *diff);

/* The same for two sets of results in the store. */
cJSON *compare_with_baseline(struct store *store, struct scope scope, struct scope baseline);

/* "new", "changed" or "lost", as --fail-on names them; NULL if the pair is no news. */
const char *baseline_news(const struct diff *diff, const struct diff_pair *pair);
