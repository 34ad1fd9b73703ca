/* known_list.h - what a list of known failures says about the tests of one campaign. */
#pragma once

#include "daemon/report/baseline_file.h"

/*
 * Fills `before` with the tests of `now` that the list says have failed, each with its reason as the message. `dir` is
 * the campaign's folder. Appends { nodeid, line } to `unmatched` for each entry that names no test of `now`.
 */
void known_list_apply(const struct baseline_file *list, const char *dir, const struct diff_side *now,
		      struct diff_side *before, cJSON *unmatched);
