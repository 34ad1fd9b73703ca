/* model.h - parts of the report's model, for those who need them without the cost of the whole. */
#pragma once

#include "daemon/report/report.h"

/* For each signature, returns the findings of the newest diagnosis that ran trials for it. */
cJSON *model_findings(const struct report_source *source);

/* Returns NULL if there is nothing to compare with. */
cJSON *model_baseline(const struct report_source *source);

/* Says how the campaign stands, in words such as "completed with test failures". */
const char *model_classification(const cJSON *status, const struct tally *tally);
