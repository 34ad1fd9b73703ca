/* jsonfile.h - JSON that a user has written. */
#pragma once

#include "common/json.h"

/* A file's text as one JSON object. An error names the line. */
cJSON *json_parse_file(const char *text, const char *name, struct err *e);
