/* runs.h - campaigns, their runs, and the periods in which those were active. */
#pragma once

#include "daemon/store/store.h"
#include "proto/outcome.h"

long store_add_campaign(struct store *store, const char *name, double now);

/* By number or name; 0 if there is none. */
long store_find_campaign(struct store *store, const char *text);
long store_newest_campaign(struct store *store);

/* id, name, token, created, and runs: the number of the newest. NULL if it does not exist. */
cJSON *store_campaign(struct store *store, long campaign);

/* id, name, and finished: when its newest run ended, or null. Oldest first. */
cJSON *store_campaigns(struct store *store);

/* The id that the next campaign will get. */
long store_next_campaign(struct store *store);

/* About how many bytes of the store are the campaign's. */
double store_campaign_size(struct store *store, long campaign);

/* Removal is hiding, then deleting some rows at a time until that returns false. */
void store_hide_campaign(struct store *store, long campaign);
bool store_remove_some(struct store *store, long campaign);

/* The ids of campaigns whose removal or import was cut short. */
cJSON *store_hidden_campaigns(struct store *store);

struct new_run {
	const char *kind, *setting, *code;
	const cJSON *options;
	double created;
};
struct scope store_add_run(struct store *store, long campaign, const struct new_run *run);

/* Every column of the run, with times in seconds, and the campaign's name and token. NULL if it does not exist. */
cJSON *store_run(struct store *store, struct scope run);
cJSON *store_live_runs(struct store *store);

void store_set_state(struct store *store, struct scope run, enum run_state state, const char *reason,
		     const char *detail, double now);
void store_set_options(struct store *store, struct scope run, const cJSON *options, const char *setting);
void store_set_memory(struct store *store, struct scope run, const cJSON *memory);
void store_set_code(struct store *store, struct scope run, const char *code);

void store_put_document(struct store *store, struct scope run, const char *name, const cJSON *body);
cJSON *store_document(struct store *store, struct scope run, const char *name);

long store_begin_stretch(struct store *store, struct scope run, double now);

/* `ended_by` is NULL while it goes on. */
void store_update_stretch(struct store *store, long stretch, double seconds, const char *ended_by);
void store_end_open_stretches(struct store *store, const char *ended_by);

/* seconds, pauses and resumes of a run, or of all runs for the latest view. One stretch may be left out of `seconds`.
 */
cJSON *store_activity(struct store *store, struct scope scope, long except_stretch);
cJSON *store_stretches(struct store *store, struct scope run);

long store_begin_batch(struct store *store, struct scope run, const char *slot, const char *host, long suite,
		       double now);
void store_end_batch(struct store *store, long batch, double now);
cJSON *store_batches(struct store *store, struct scope run);

/* For each host: its slots and how many batches they ran. */
cJSON *store_slots(struct store *store, struct scope run);

void store_put_device(struct store *store, const char *bus, const cJSON *record);
cJSON *store_device(struct store *store, const char *bus);
