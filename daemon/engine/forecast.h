/* forecast.h - a run's ETA, as status shows it and as the events keep it. */
#pragma once

#include "daemon/engine/run.h"

/* Call it in each cycle. It logs a forecast now and then. */
void forecast_advance(struct run *run);

/* NULL if too little has run for a forecast. */
cJSON *forecast_to_json(struct run *run);
