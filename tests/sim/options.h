/*
 * options.h - the random options that simulated users give. Some combinations are invalid, and the daemon refuses them.
 */
#pragma once

#include "tests/sim/record.h"

/* Returns the params that every submit needs. `folder` is the seed's temporary folder. */
cJSON *options_minimal(const char *folder, const struct project *project);

void options_add_for_submit(cJSON *params, const struct project *project);
void options_add_for_rerun(cJSON *params, const struct run *run);
void options_add_for_set(cJSON *params, const struct run *run);
