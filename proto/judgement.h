/* judgement.h - reads the `baseline` of a reply, which compares a campaign with an earlier one. */
#pragma once

#include "common/json.h"

/* The kinds of change that --fail-on can name. */
enum change_kind { CHANGE_NEW, CHANGE_CHANGED, CHANGE_LOST, CHANGE_NONE };
extern const char *const CHANGE_NAMES[CHANGE_NONE];

long judgement_count(const cJSON *baseline, enum change_kind kind);

/* Returns an array with the ids of the first `most` tests of that kind. */
cJSON *judgement_examples(const cJSON *baseline, enum change_kind kind, int most);

/* Of the regressions of a series, returns the one that began first, or NULL. */
const cJSON *judgement_oldest_regression(const cJSON *baseline);

/*
 * `fail_on` is a list of kinds with commas between. A night of a series goes by its list `red` and not by the counts,
 * since older regressions count against it and accepted tests do not.
 */
bool judgement_fails(const cJSON *baseline, const char *fail_on);
