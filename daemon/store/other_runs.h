/* other_runs.h - finding the runs of any campaign that a failure can be set against, and their files. */
#pragma once

#include "daemon/store/store.h"

/*
 * The `campaign` and `run` of the newest valid runs in which the test passed at its first attempt. Imported runs are
 * left out, since their interpreter and their variables were chosen by somebody else.
 */
cJSON *store_runs_that_passed(struct store *store, const char *nodeid, int most);

/* The state folder, in which the store and the files of all runs are. The caller frees it. */
char *store_home(struct store *store);
