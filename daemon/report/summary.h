/* summary.h - what a script or a coding agent needs of a report, in few bytes. */
#pragma once

#include "common/json.h"

/* Writes as much of the report's model as fits in `limit` bytes, which include the last newline. */
void summary_write(const cJSON *model, size_t limit, bool as_json, struct buf *out);

/* Returns the `command` and the `why` of each thing to do next. */
cJSON *summary_next_steps(const cJSON *model);
