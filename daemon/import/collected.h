/* collected.h - reads the output of `pytest --collect-only -q` as a list of tests. */
#pragma once

#include "common/json.h"

/* Whether the text has lines that only pytest prints. Text with nothing but ids is read as a plain list. */
bool collected_is_listing(const char *text);

/* Appends { node, line } for each id, and for each file that pytest could not collect. */
int collected_parse(const char *text, const char *name, cJSON *entries, struct err *e);
