/*
 * service.h - the daemon's work around its runs: starting them, scheduling a series, what follows a run's end, and the
 * upkeep of the store. It knows nothing of requests or sockets; daemon/control calls it on behalf of clients.
 *
 * A "night" is one campaign of a series. A "planned" campaign has its id, options and environment, but is probed and
 * started only at its time, or after its --before-command.
 */
#pragma once

#include "daemon/engine/engine.h"
#include "daemon/report/requested.h"

/* What work for a client needs to know of that client. */
struct client_state {
	bool has_left;
	struct task *helper; /* The process that is reading for it just now. It is killed if the client leaves. */
};

/*
 * Whoever has asked for work that ends later. `done` is called once, in a cycle, and owns the answer; `failure` is NULL
 * on success. A function that takes a caller and returns -1 has not begun the work, and never calls `done`.
 */
struct caller {
	void (*done)(void *owner, cJSON *answer, const struct err *failure);
	void *owner;
	struct client_state *client; /* It is NULL for the daemon's own work. */
};

/* campaigns.c */

/* Resolves "ID" or "ID:RUN". NULL stands for the only live campaign, or else the newest. */
int find_scope(const char *given, bool changes_it, struct scope *scope, struct err *e);

/* These return 0 or NULL on failure. The live run of a whole campaign is the one that its status shows. */
long find_node(struct store *store, long campaign, const char *nodeid, struct err *e);
struct run *find_live_run(struct scope scope, struct err *e);

/* Fails if a new campaign cannot have this name, which may be NULL. */
int check_campaign_name(const char *name, struct err *e);

/* Fails if a run of this kind cannot be added now. With KIND_PRIMARY, any live run is in the way. */
int check_no_live_run(long campaign, enum run_kind kind, struct err *e);
bool campaign_is_planned(long campaign);

/* Whether `wait` would return. */
bool has_come_to_rest(struct scope scope);

/* Adds an event with this message to the log of a run that need not be live. */
void log_event(struct scope run, const char *type, const char *message);

/* start_run.c */

struct start_order {
	enum run_kind kind;
	struct scope scope;     /* What the new run follows. With KIND_PRIMARY it is a planned campaign, or zero. */
	struct scope baseline;  /* The campaign that the param "baseline" names, or zero. */
	bool is_automatic;      /* Nobody has asked for it just now: it follows a run. */
	const cJSON *params;    /* It may be NULL, and must outlast the work. */
	const struct strv *env; /* NULL stands for the daemon's own. */
	void (*report_wait)(void *owner, const char *detail); /* Says why --collect-only has no GPU yet. */
};

/* The answer has id, run, name, dir and warnings; or with --collect-only, what was found. */
int start_run(const struct start_order *order, struct caller caller, struct err *e);
void start_prepared_campaigns(void);

/* scheduled_run.c */

int scheduled_check_options(const struct run_spec *spec, struct err *e);

/* Returns the planned campaign, or 0. With --every, the series recurs with these options from now on. */
long scheduled_plan(const struct run_spec *spec, const char *name, const struct strv *env, struct err *e);
void scheduled_cancel(long campaign);
void scheduled_stop_series(const char *series);
void scheduled_advance(void);

/* Whether a campaign is planned or a series recurs, as far as scheduled_advance has seen. */
bool scheduled_has_work(void);

/* Returns a planned campaign that is ready to start, or 0. *caller must then hear how its start ended. */
long scheduled_take_prepared(struct caller *caller);

/*
 * When the --time-limit of a campaign that is still planned begins. Whoever submitted it also waits for its
 * --before-command, so that counts. Nobody waits for a night of --every, whose limit begins at `prepared_at`.
 */
double scheduled_limit_begins(long campaign, const struct run_spec *spec, double prepared_at);

/* judging.c. The caller gets a failure if the judgement was not stored. See night_read for `is_completing`. */

/* With the params of `series accept`, it also accepts the tests that keep the series red, and answers with those. */
void judge_night(long campaign, bool is_completing, const cJSON *acceptance, struct caller caller);

/* Whether a judgement is due in the campaign's series or, given 0, in any series, and can be waited for. */
bool judging_is_behind(long campaign);
void judging_advance(void);

/* post_run.c, and two of its steps in project_files.c. A problem in those is a failure outside the tests. */

void post_run_advance(void);
void project_files_combine_coverage(struct run *run);
void project_files_write_reports(struct run *run);

/* presumed_reports.c. Returns the `reports` that a discovery would request. It reads files, so it may block. */
cJSON *presume_reports(enum runner runner, const struct run_spec *spec, const struct strv *env);

/* change_options.c, import_results.c and publish.c. Each takes the params of its command, which must outlast it. */

/* `run` is the live run of `scope`. There is no answer. */
void change_options(const struct run *run, struct scope scope, const cJSON *params, struct caller caller);

/* The answer has the `id` and `run` that were made, `is_export`, and what the import has noticed. */
int import_results(const cJSON *params, struct caller caller, struct err *e);

/* It reports on the campaigns in `statuses`, which it copies. */
int publish_report(cJSON *params, const cJSON *statuses, const struct strv *env, struct caller caller, struct err *e);

/* removal.c. The answer lists what was freed. `done` may be NULL. */

void remove_campaign(long campaign, bool is_dry_run, struct caller caller);
void prune_campaigns(const cJSON *params, struct caller caller);

/* Applies the --keep of a series, once the night `newest` has its result. */
void prune_series(const struct run_spec *spec, long newest);
void finish_interrupted_removals(void *unused);

/* maintenance.c */

void maintenance_start(void);
void maintenance_after_commit(void);
void maintenance_stop(void);

/* Makes the latest view take in that run, or all runs anew. For a small campaign this is done at once. */
void maintenance_update_view(struct scope scope);

/* An import stages its run until all of it is stored. A staged run that nobody claims is deleted. */
void maintenance_claim_staged_run(struct scope run);
void maintenance_release_staged_run(long campaign);

/* known_secrets.c. A daemon that stops saves the secrets of all stored runs, so that the next need not search. */

void known_secrets_load(const char *home);
void known_secrets_save(const char *home);

/* Masks the texts that are stored only to be shown: they may outlive the campaign, or be reworded in a signature. */
void mask_remarks(cJSON *object);
