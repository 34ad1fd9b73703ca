/* series.h - campaigns that follow each other under one name, and those that are only planned so far. */
#pragma once

#include "daemon/store/store.h"

/* `series` may be NULL. A `planned_at` of 0 is none. */
void store_place_campaign(struct store *store, long campaign, const char *series, double planned_at);

/* Makes room for the run that its submission brings. */
void store_forget_plan(struct store *store, long campaign);

/* id and planned_at. */
cJSON *store_planned_campaigns(struct store *store);

/* id, created, finished (null while a run is live), the state of run 1, and whether it `is_baseline`. Oldest first. */
cJSON *store_nights(struct store *store, const char *series);

/* The newest night before this campaign that ran to its end; or 0. */
long store_previous_night(struct store *store, long campaign);

/* name, nights, newest; and for one that recurs, its options and due_at. A red one is listed even without nights. */
cJSON *store_all_series(struct store *store);

/* NULL `options` end it. Returns whether that changed anything. */
bool store_set_recurrence(struct store *store, const char *series, const cJSON *options, double due_at);
