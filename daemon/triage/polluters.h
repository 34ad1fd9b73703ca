/* polluters.h - the casebook with which `bisect` begins, and its answer. docs/protocol.md has the fields. */
#pragma once

#include "common/json.h"

cJSON *polluters_diagnosis_state(const char *victim);

/* From the closed case. The answer still lacks its `repro`. */
cJSON *polluters_answer(const cJSON *cluster_state);
