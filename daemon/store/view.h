/*
 * view.h - long changes of a campaign, in steps that may be committed one by one and go on after a restart.
 *
 * The functions that end in _some return whether there is more to do.
 */
#pragma once

#include "daemon/store/store.h"

/* Under this run the tally of a stale view stays as it was before. */
enum { VIEW_BEFORE = -2000000000 };

/* The latest view is to take in that run; or, given itself, to be made anew from the runs and corrections. */
void store_mark_view_stale(struct store *store, struct scope scope);
bool store_view_is_stale(struct store *store, long campaign);
bool store_refresh_some(struct store *store, long campaign);

/* The run whose results are being stored, or 0. It is out of sight until it has a row. */
void store_set_staged_run(struct store *store, long campaign, int run);
int store_staged_run(struct store *store, long campaign);
bool store_unstage_some(struct store *store, long campaign);

/* Deletes the events and output of nodes that never failed. `after` is the last event done, and starts at 0. */
bool store_thin_some(struct store *store, long campaign, long *after);

/* id, is_stale and staged_run of those that have a change under way. */
cJSON *store_changing_campaigns(struct store *store);

/* id and runs of one that is over, has `newer` nights after it, and is not thinned; or NULL. */
cJSON *store_night_to_thin(struct store *store, int newer);
