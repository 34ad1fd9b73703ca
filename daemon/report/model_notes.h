/* model_notes.h - gives each of a campaign's notes a place in the report's model. */
#pragma once

#include "daemon/report/report.h"

/*
 * A note follows its tests into the clusters in which they fail now. The model's `notes` get all those that no cluster
 * has. The model must have its clusters already, the provisional and the resolved ones included.
 */
void model_place_notes(cJSON *model, const struct report_source *source, const cJSON *notes);
