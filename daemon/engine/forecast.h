/* forecast.h - a run's ETA, as status shows it and as the events keep it. */
#pragma once

#include "daemon/engine/run.h"

void forecast_advance(struct run *run);

/* NULL if there is no basis for one. */
cJSON *forecast_to_json(struct run *run);
