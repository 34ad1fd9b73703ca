/* options.h - the options that simulated users give. Some sets of them make no sense, and are refused. */
#pragma once

#include "tests/sim/record.h"

/* What every submit needs. `folder` is the seed's. */
cJSON *options_minimal(const char *folder, const struct project *project);

void options_add_for_submit(cJSON *params, const struct project *project);
void options_add_for_rerun(cJSON *params, const struct run *run);
void options_add_for_set(cJSON *params, const struct run *run);
