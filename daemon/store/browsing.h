/* browsing.h - reading a large campaign quickly, for somebody who waits at its page. */
#pragma once

#include "daemon/store/results.h"

/* Visits all results in order, with only `node`, `suite`, `nodeid`, `outcome`, `flaky` and `message` set. */
void store_skim_results(struct store *store, struct scope scope, result_visitor *visit, void *context);

/* Returns a test's attempts like store_attempts, and also a failure that still waits for the check of its GPU. */
cJSON *store_attempts_so_far(struct store *store, struct scope scope, long node);

/* Returns each suite's `file`, `total` and `unresolved`, in manifest order, if the scope has tests of it. */
cJSON *store_suite_totals(struct store *store, struct scope scope);
