/* notices.h - what a run has to say that is about no node: warnings, and sessions that pytest failed. */
#pragma once

#include "daemon/store/store.h"

void store_set_warnings(struct store *store, struct scope run, const cJSON *warnings);

/* A run's, or for the latest view those of run 1. Never NULL. */
cJSON *store_warnings(struct store *store, struct scope scope);

/* `file` is NULL if the process had all files. Returns whether the run had not seen this of that file before. */
bool store_add_session_failure(struct store *store, struct scope run, const char *file, const char *message,
			       const char *traceback);

/*
 * For a check of the whole campaign that `run` makes anew. The failures whose message begins with `prefix` leave that
 * run and the latest view. Returns whether there were any.
 */
bool store_withdraw_session_failures(struct store *store, struct scope run, const char *prefix);

/*
 * Each has run, message, traceback and files. The latest view has those of the runs that count, less each file whose
 * nodes have all been run again since. Never NULL.
 */
cJSON *store_session_failures(struct store *store, struct scope scope);
