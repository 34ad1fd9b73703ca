/*
 * view.h - long changes of a campaign, in steps that may be committed one by one and go on after a restart.
 *
 * The functions that end in _some return whether there is more to do.
 */
#pragma once

#include "daemon/store/store.h"

/* While the latest view is being changed, its earlier tally is kept under this run number, and shown. */
enum { VIEW_BEFORE = -2000000000 };

/* Asks for a run's verdicts to be added to the latest view, or with run 0 for the view to be made anew. */
void store_mark_view_stale(struct store *store, struct scope scope);
bool store_view_is_stale(struct store *store, long campaign);
bool store_refresh_some(struct store *store, long campaign);

/* A staged run is one whose results are being imported. It is hidden until it has a row. 0 means none. */
void store_set_staged_run(struct store *store, long campaign, int run);
int store_staged_run(struct store *store, long campaign);
bool store_unstage_some(struct store *store, long campaign);

/* Deletes the events and output of tests that never failed. `after` is the last event done, and starts at 0. */
bool store_thin_some(struct store *store, long campaign, long *after);

/* Returns `id`, `is_stale` and `staged_run` of each campaign that has a change under way. */
cJSON *store_changing_campaigns(struct store *store);

/* Returns `id` and `runs` of a finished night that has `newer` nights after it and is not thinned yet, or NULL. */
cJSON *store_night_to_thin(struct store *store, int newer);
