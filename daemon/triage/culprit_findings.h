/* culprit_findings.h - what a search for culprits has found, as users see it. docs/reference/culprits.md has the
 * fields. */
#pragma once

#include "daemon/store/store.h"

/* An imported run has its answer in this document. */
#define IMPORTED_CULPRITS "imported_culprits"

/* Returns the answer, with its `run` and whether it is `complete`; or NULL if the run is no search for culprits. */
cJSON *culprits_of_run(struct store *store, struct scope run);

/* Returns a finding for each signature and what was found for its tests; or NULL if the run made no such search. */
cJSON *culprit_findings_of_run(struct store *store, struct scope run);

/* Names a culprit of an answer in one line, with its subject and author. The caller frees it. */
char *culprit_in_words(const cJSON *culprit);

/* Names it by its revisions alone, as "4f2a9c01d3e5" or "4f2a9c01d3e5 to 77b0e1c2aa90". The caller frees it. */
char *culprit_in_brief(const cJSON *culprit);
