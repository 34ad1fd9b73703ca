/* metrics.h - Prometheus's text format. */
#pragma once

#include "common/json.h"

/* `samples`, each with name, labels and value, and the same as `text`. */
cJSON *metrics_of(const cJSON *statuses, const cJSON *gpus);
