/* long.h - a campaign of the size of a published one: 28 hours of tests on one GPU. */
#pragma once

#include "common/json.h"
#include "tests/sim/scenario.h"

void long_campaign_begin(const struct scenario *scenario);
void long_campaign_take_forecast(const cJSON *eta);

/* Prints how long the campaign took, and how often the range of the ETA included its real end. */
void long_campaign_report(const struct scenario *scenario);
