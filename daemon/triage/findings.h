/* findings.h - what a diagnosis or a bisection has found, as users see it. docs/reference/socket.md has the fields. */
#pragma once

#include "daemon/triage/diagnosis_state.h"

/* Returns a finding for each cluster, finished or not; or NULL if the run is no diagnosis or search for culprits. */
cJSON *findings_of_run(struct store *store, struct scope run);

/*
 * Returns the answer of a run that needs no more trials. Its `summary` is also the run's detail. That of a bisection
 * still lacks its `repro`.
 */
cJSON *findings_answer(const struct diagnosis_state *state);
