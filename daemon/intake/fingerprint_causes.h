/* fingerprint_causes.h - the differences of two fingerprints, with one entry for each thing that somebody changed. */
#pragma once

#include "common/json.h"

/*
 * Appends { key, a, b } as fingerprint_differences does, less the entries that only follow from another one. A new
 * Triton in another virtual environment is `triton.version` alone, without its package entry or any of the paths.
 */
void fingerprint_differences_by_cause(const cJSON *a, const cJSON *b, cJSON *differences);
