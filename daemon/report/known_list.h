/* known_list.h - what a list of known failures says about the tests of one campaign. */
#pragma once

#include "daemon/report/baseline_file.h"

/*
 * Fills `before` with the tests of `now` that the list says have failed, each with its reason as the message. `dir` is
 * the campaign's folder, and `arch` its GPU's or NULL. Appends { nodeid, line } to `unmatched` for each entry for that
 * platform that names no test of `now`.
 */
void known_list_apply(const struct baseline_file *file, const char *dir, const char *arch, const struct diff_side *now,
		      struct diff_side *before, cJSON *unmatched);

/* Does that with the folder and the GPU of a stored campaign. */
void known_list_apply_stored(const struct baseline_file *file, struct store *store, long campaign,
			     const struct diff_side *now, struct diff_side *before, cJSON *unmatched);
