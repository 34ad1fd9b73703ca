/* runs.h - campaigns, their runs, and the periods in which those were active. */
#pragma once

#include "daemon/store/run_record.h"
#include "daemon/store/store.h"

long store_add_campaign(struct store *store, const char *name, double now);

/* By number, name or series, which stands for its newest; 0 if there is none. */
long store_find_campaign(struct store *store, const char *text);
long store_newest_campaign(struct store *store);

/* id, name, series, planned_at, token, created, and runs: the number of the newest. NULL if it does not exist. */
cJSON *store_campaign(struct store *store, long campaign);

/* id, name, and finished: when its last run ended, or null if one is live. Oldest first. */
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

/* The campaign, number and options, without lists of tests, of each run; and with campaign 0, of each series. */
cJSON *store_all_options(struct store *store);

enum run_kind { KIND_PRIMARY, KIND_RERUN, KIND_IMPORT, KIND_DIAGNOSTIC, KIND_BISECT, KIND_DIAGNOSIS, KIND_TRIAL };
#define COUNTING_KINDS "('primary', 'rerun', 'import')"

/* From a row of store_run. */
enum run_kind run_kind_of(const cJSON *row);

/* Whether its verdicts go into the latest view. A campaign has at most one such run live. */
static inline bool run_kind_counts(enum run_kind kind)
{
	return kind <= KIND_IMPORT;
}

static inline bool run_kind_has_trials(enum run_kind kind)
{
	return kind == KIND_BISECT || kind == KIND_DIAGNOSIS;
}

struct new_run {
	enum run_kind kind;
	const char *setting, *code;
	const cJSON *options;
	double created;
	const struct run_record *record;
	int parent, number; /* of a trial; any other run gets the next number */
};
struct scope store_add_run(struct store *store, long campaign, const struct new_run *run);

/* A number that no trial of the campaign has, and that is below `previous`. */
int store_trial_number(struct store *store, long campaign, int previous);

/* How many of the run's processes have run a node. */
int store_count_processes(struct store *store, struct scope run);

/* Gives the trial's attempts to its parent, and deletes the rest of it. */
void store_fold_trial(struct store *store, struct scope trial, int parent);

/* The run that speaks for the campaign: a live one, one that counts before others, or else the last that moved. */
int store_main_run(struct store *store, long campaign);

/* Every column of the run, with times in seconds, and the campaign's name and token. NULL if it does not exist. */
cJSON *store_run(struct store *store, struct scope run);
cJSON *store_live_runs(struct store *store);

void store_set_state(struct store *store, struct scope run, enum run_state state, const char *reason,
		     const char *detail, double now);
void store_set_options(struct store *store, struct scope run, const cJSON *options, const char *setting);
void store_set_record(struct store *store, struct scope run, const struct run_record *record);
void store_set_code(struct store *store, struct scope run, const char *code);

void store_put_document(struct store *store, struct scope run, const char *name, const cJSON *body);
cJSON *store_document(struct store *store, struct scope run, const char *name);

long store_begin_interval(struct store *store, struct scope run, double now);

/* `ended_by` is NULL while it goes on. */
void store_update_interval(struct store *store, long stretch, double seconds, const char *ended_by);
void store_end_open_intervals(struct store *store, const char *ended_by);

/* seconds, pauses and resumes of a run, or of all runs for the latest view. */
cJSON *store_activity(struct store *store, struct scope scope);
cJSON *store_intervals(struct store *store, struct scope run);

long store_begin_batch(struct store *store, struct scope run, const char *slot, const char *host, long suite,
		       double now);
void store_end_batch(struct store *store, long batch, double now);
cJSON *store_batches(struct store *store, struct scope run);

/* For each host: its slots and how many batches they ran. */
cJSON *store_slots(struct store *store, struct scope run);

void store_put_device(struct store *store, const char *bus, const cJSON *record);
cJSON *store_device(struct store *store, const char *bus);
