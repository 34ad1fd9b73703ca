/* spec_origins.h - what `campaign spec` prints: a run's options, and where each came from. */
#pragma once

#include "daemon/model/run_spec.h"

/* `wanted` is the request's param "origins". If it is NULL, they are shown for a run that used campaign.yaml. */
cJSON *spec_with_origins(const struct run_spec *spec, const cJSON *wanted);
