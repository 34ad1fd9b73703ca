/* judgement.h - whether a campaign fails against its baseline. */
#pragma once

#include "common/json.h"

#define JUDGED_KINDS "new|changed|lost"

/* How many of that kind a comparison with a baseline has. */
long judgement_count(const cJSON *baseline, const char *kind);

/*
 * `fail_on` is a list with commas between. A night of a series goes by its list `red` and not by the counts, since
 * older regressions count against it and accepted tests do not.
 */
bool judgement_fails(const cJSON *baseline, const char *fail_on);
