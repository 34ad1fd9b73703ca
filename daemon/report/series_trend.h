/* series_trend.h - how a series has gone up to one of its nights: the counts of each night, and the tests that matter.
 */
#pragma once

#include "daemon/report/series_judgement.h"

/* Makes the `trend` of a report, whose members docs/reference/reports.md lists. */
cJSON *night_trend(const struct night *night);

/* night_read and night_trend in one; NULL if the campaign is in no series. */
cJSON *series_trend(struct store *store, struct scope scope);
