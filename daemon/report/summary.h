/* summary.h - what a script or a coding agent needs of a report, in few bytes. */
#pragma once

#include "common/json.h"

/* From the report's model, as JSON or as text. With its last newline it has at most `limit` bytes. */
void summary_write(const cJSON *model, size_t limit, bool as_json, struct buf *out);
