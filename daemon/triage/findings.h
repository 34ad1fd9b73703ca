/* findings.h - a diagnosis's casebook as `diagnose` and the report show it. docs/protocol.md has the fields. */
#pragma once

#include "daemon/store/store.h"

/* One for each case, closed or not; NULL if the run is no diagnosis. */
cJSON *findings_of_run(struct store *store, struct scope run);

/* "2 clusters with a cause, 1 flaky". The caller frees it. */
char *findings_in_words(const cJSON *findings);
