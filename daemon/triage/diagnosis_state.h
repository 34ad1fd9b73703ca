/*
 * diagnosis_state.h - all that a diagnosis knows, as the run's document "casebook".
 *
 * It is a list of cases, the largest cluster first. A case has its `signature` and `nodeids`, of which the first is the
 * lead; its `changes`, likeliest first; the `trials` so far; and whether it is `closed`. A case that is begun gets
 * the number of its `method`, which those of release 1.1 lack. The book of a bisection has one case, with `only_order`.
 */
#pragma once

#include "common/json.h"
#include "daemon/core/diagnosis_search.h"

enum { PRESENT_METHOD = 2 };

/* The values of TORCH_BISECT_BACKEND and TORCH_BISECT_SUBSYSTEM. */
extern const char *const STAGE_NAMES[STAGE_COUNT][2];

cJSON *trial_spec_to_json(const struct trial_spec *trial_spec);
struct trial_spec trial_spec_of(const cJSON *object);

/* Adds to `different`, unless that is NULL, the nodes that need a case of their own. */
struct conclusion case_conclude(const cJSON *cluster_state, struct strv *different);

/* Those nodes go to a new case at the end of the book. */
void case_close(cJSON *book, cJSON *cluster_state, const struct strv *different);
