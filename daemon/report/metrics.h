/* metrics.h - the state of campaigns and GPUs as gauges for Prometheus. */
#pragma once

#include "common/json.h"

/* Returns `samples`, each with a name, labels and a value, and the same in Prometheus's format as `text`. */
cJSON *metrics_of(const cJSON *statuses, const cJSON *gpus);
