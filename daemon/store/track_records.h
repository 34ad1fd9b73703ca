/* track_records.h - how tests have fared. A trigger in schema_4.sql writes that, with each verdict. */
#pragma once

#include "daemon/core/likelihood.h"
#include "daemon/store/store.h"

/* The test's record in this setting, or else in imported results. */
struct track_record store_track_record(struct store *store, const char *setting, const char *nodeid);

/*
 * Adds some more verdicts of an imported run to the records, before the run has its row. It goes on after the test
 * whose key is *after, which is 0 at first and again at the end. Returns whether to call it again.
 */
bool store_remember_some_imported(struct store *store, struct scope run, bool with_durations, long *after);
