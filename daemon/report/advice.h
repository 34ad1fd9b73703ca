/* advice.h - what `compare` tells people to do next: which of its differences `diagnose` will try, and which not. */
#pragma once

#include "daemon/report/diff.h"

/* Adds `advice` and `cannot_try` to a comparison that has its lists and its `differences`. */
void advice_add(cJSON *comparison, struct store *store, const struct diff *diff);
