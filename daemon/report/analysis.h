/* analysis.h - the parts of the report's model that build on its clusters, findings and skips. */
#pragma once

#include "daemon/report/report.h"

/* The user's groups of skip reasons, from `path` or the state folder, and then ours. */
struct signer *skip_rules_new(const char *path, const char *home, struct err *e);

/* Gives each cluster its owner, confidence and findings, and adds `owners`, `resolved` and `skip_groups`. */
void analysis_add(const struct report_source *source, cJSON *model);
