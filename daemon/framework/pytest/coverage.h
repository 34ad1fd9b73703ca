/* coverage.h - the command that combines what pytest-cov has measured in a campaign's processes. */
#pragma once

#include "common/json.h"

/* Fills `argv`, and returns the command's input. combine_coverage.py describes the request and the answer. */
const char *coverage_command(const char *python, const cJSON *request, struct strv *argv);
