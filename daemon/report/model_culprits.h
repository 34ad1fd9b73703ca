/* model_culprits.h - the part of the report's model that has the answers of searches for culprits. */
#pragma once

#include "daemon/report/report.h"

/* Adds `culprit_searches`, and gives each cluster its `culprits`. The model must have its clusters and its baseline. */
void model_add_culprits(cJSON *model, const struct report_source *source);
