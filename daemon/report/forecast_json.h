/* forecast_json.h - a run's ETA, as its status and its events show it. */
#pragma once

#include "common/json.h"
#include "daemon/core/eta.h"

/* Returns NULL for NULL. */
cJSON *forecast_to_json(const struct dated_forecast *dated);
