/* last_passes.h - what was different in the runs in which a failing test passed, as changes for a diagnosis. */
#pragma once

#include "daemon/intake/submission.h"

/*
 * Adds the interpreter, the variables and the longer limit of the newest such runs, of this campaign or another. Their
 * commit, their GPU and their other options cannot be tried. `limit` is the test's present one, in seconds.
 */
void last_passes_add_changes(const struct submission *submission, struct store *reader,
			     const struct failure_cluster *cluster, double limit, struct trial_changes *changes);

/* Whether a diagnosis may give the variable this value, which is NULL to unset it. */
bool last_passes_can_try_variable(const char *name, const char *value);
