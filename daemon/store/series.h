/* series.h - campaigns that follow each other under one name, and those that are only planned so far. */
#pragma once

#include "daemon/store/store.h"

/* Sets the campaign's series, which may be NULL, and the time for which it is planned, which is 0 if it is not. */
void store_place_campaign(struct store *store, long campaign, const char *series, double planned_at);

/* Deletes a planned campaign's placeholder run, just before the real one is submitted. */
void store_forget_plan(struct store *store, long campaign);

/* Returns the `id` and `planned_at` of each. */
cJSON *store_planned_campaigns(struct store *store);

/* Returns id, created, finished (null while a run is live), the state of run 1 and is_baseline, oldest first. */
cJSON *store_nights(struct store *store, const char *series);

/* Returns the newest night before this campaign that ran to its end, or 0. */
long store_previous_night(struct store *store, long campaign);

/* Returns name, nights and newest, and options and due_at if it recurs. A red series is listed even without nights. */
cJSON *store_all_series(struct store *store);

/* With NULL `options` the series stops recurring. Returns whether anything changed. */
bool store_set_recurrence(struct store *store, const char *series, const cJSON *options, double due_at);
