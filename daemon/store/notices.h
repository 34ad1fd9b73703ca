/* notices.h - a run's warnings, and its failures outside any test ("session failures"). */
#pragma once

#include "daemon/store/store.h"

void store_set_warnings(struct store *store, struct scope run, const cJSON *warnings);

/* Returns a run's warnings, or for the latest view those of run 1, as an array. */
cJSON *store_warnings(struct store *store, struct scope scope);

/* `file` is NULL if the process ran all files. Returns whether this failure of that file is new in the run. */
bool store_add_session_failure(struct store *store, struct scope run, const char *file, const char *message,
			       const char *traceback);

/*
 * Call this when `run` repeats a check of the whole campaign. It takes the failures whose message begins with `prefix`
 * out of that run and of the latest view, and returns whether there were any.
 */
bool store_withdraw_session_failures(struct store *store, struct scope run, const char *prefix);

/*
 * Returns an array, in which each has `run`, `message`, `traceback` and `files`. The latest view has those of the runs
 * that count, less each file whose tests have all been run again since.
 */
cJSON *store_session_failures(struct store *store, struct scope scope);
