/* runs.h - campaigns, their runs, and the periods in which those were active. */
#pragma once

#include "daemon/store/run_record.h"

long store_add_campaign(struct store *store, const char *name, double now);

/* Finds a campaign by its number or name, or the newest of a series by the name of that. Returns 0 if there is none. */
long store_find_campaign(struct store *store, const char *text);
long store_newest_campaign(struct store *store);

/* Returns id, name, series, planned_at, token, created, and as `runs` the number of its newest run; or NULL. */
cJSON *store_campaign(struct store *store, long campaign);

/* Returns id, name, token and `finished`, which is null while a run is live, of each campaign, oldest first. */
cJSON *store_campaigns(struct store *store);

/* Returns the id that the next campaign will get. */
long store_next_campaign(struct store *store);

/* Estimates how many bytes of the store are the campaign's. */
double store_campaign_size(struct store *store, long campaign);

/* To remove a campaign, hide it, and then call store_remove_some until that returns false. */
void store_hide_campaign(struct store *store, long campaign);
bool store_remove_some(struct store *store, long campaign);

/* Returns the `id` of each campaign whose removal or import was cut short. */
cJSON *store_hidden_campaigns(struct store *store);

/* Returns `campaign`, `number` and `options` (less the lists of tests) of each run, and of each series with 0s. */
cJSON *store_all_options(struct store *store);

enum run_kind {
	KIND_PRIMARY,
	KIND_RERUN,
	KIND_IMPORT,
	KIND_DIAGNOSTIC,
	KIND_BISECT,
	KIND_DIAGNOSIS,
	KIND_TRIAL,
	KIND_CULPRIT,
	KIND_BUNDLE
};
#define COUNTING_KINDS "('primary', 'rerun', 'import')"

/* `row` is what store_run returns. */
enum run_kind run_kind_of(const cJSON *row);

/* Whether such a run's verdicts go into the latest view. At most one such run of a campaign is live at a time. */
static inline bool run_kind_counts(enum run_kind kind)
{
	return kind <= KIND_IMPORT;
}

static inline bool run_kind_has_trials(enum run_kind kind)
{
	return kind == KIND_BISECT || kind == KIND_DIAGNOSIS || kind == KIND_CULPRIT || kind == KIND_BUNDLE;
}

struct new_run {
	enum run_kind kind;
	const char *setting, *code;
	const cJSON *options;
	double created;
	const struct run_record *record;
	int parent, number; /* Only a trial has these. Any other run gets the next number. */
};
struct scope store_add_run(struct store *store, long campaign, const struct new_run *run);

/* Returns a number that no trial of the campaign has, and that is below `previous`. */
int store_trial_number(struct store *store, long campaign, int previous);

/* Counts the run's processes that have run a test. */
int store_count_processes(struct store *store, struct scope run);

/* Gives the trial's attempts to its parent, and deletes the rest of it. */
void store_fold_trial(struct store *store, struct scope trial, int parent);

/* Returns the run that `status` shows: a live one, preferably one that counts, or else the last to change state.
 * The run of a bundle is shown only while it is live. */
int store_main_run(struct store *store, long campaign);

/* Returns every column of the run, with times in seconds, and the campaign's name and token; or NULL. */
cJSON *store_run(struct store *store, struct scope run);
cJSON *store_live_runs(struct store *store);

void store_set_state(struct store *store, struct scope run, enum run_state state, const char *reason,
		     const char *detail, double now);
void store_set_options(struct store *store, struct scope run, const cJSON *options, const char *setting);
void store_set_code(struct store *store, struct scope run, const char *code);

void store_put_document(struct store *store, struct scope run, const char *name, const cJSON *body);
cJSON *store_document(struct store *store, struct scope run, const char *name);

/* An interval is a period in which a run is active. Its `ended_by` is NULL while it goes on. */
long store_begin_interval(struct store *store, struct scope run, double now);
void store_update_interval(struct store *store, long interval, double seconds, const char *ended_by);
void store_end_open_intervals(struct store *store, const char *ended_by);

/* Returns the active `seconds`, `pauses` and `resumes` of a run, or for the latest view of all runs. */
cJSON *store_activity(struct store *store, struct scope scope);
cJSON *store_intervals(struct store *store, struct scope run);

long store_begin_batch(struct store *store, struct scope run, const char *slot, const char *host, long suite,
		       double now);
void store_end_batch(struct store *store, long batch, double now);
cJSON *store_batches(struct store *store, struct scope run);

/* Returns each `host` with its `slots` and the number of `batches` that they ran. */
cJSON *store_slots(struct store *store, struct scope run);

void store_put_device(struct store *store, const char *bus, const cJSON *record);
cJSON *store_device(struct store *store, const char *bus);

/*
 * The `campaign` and `run` of the newest valid runs in which the test passed at its first attempt. Imported runs are
 * left out, since their interpreter and their variables were chosen by somebody else.
 */
cJSON *store_runs_that_passed(struct store *store, const char *nodeid, int most);

/* The state folder, in which the store and the files of all runs are. The caller frees it. */
char *store_home(struct store *store);
