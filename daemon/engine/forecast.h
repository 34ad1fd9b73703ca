/* forecast.h - a run's ETA, as status shows it and as the events keep it. */
#pragma once

#include "daemon/core/eta.h"
#include "daemon/device/peer_requests.h"
#include "daemon/engine/run.h"

/* Call it in each cycle. It logs a forecast now and then. */
void forecast_advance(struct run *run);

/* NULL if too little has run for a forecast. */
const struct dated_forecast *forecast_of(const struct run *run);

/* What other users are told of the run that holds a GPU: its name, which the caller frees, and when it should end. */
struct gpu_owner_info forecast_owner_info(const struct pool *pool);
