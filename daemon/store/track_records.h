/* track_records.h - reading how tests have fared. A trigger in schema_4.sql writes that, with each verdict. */
#pragma once

#include "daemon/core/likelihood.h"
#include "daemon/store/store.h"

/* The test's record in this setting, or else in imported results. */
struct track_record store_track_record(struct store *store, const char *setting, const char *nodeid);
