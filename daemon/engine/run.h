/* run.h - a live run in memory. All of it can be rebuilt from the store. */
#pragma once

#include "daemon/core/tuning.h"
#include "daemon/core/window.h"
#include "daemon/device/device.h"
#include "daemon/loop/loop.h"
#include "daemon/store/documents.h"

/* What has been learnt of how its processes behave. */
struct pace {
	double start_cost, process_memory, failure_rate;
	int processes_ready, batches_begun, first_attempts, cores;
	int out_of_memory, oversubscribed; /* attempts in company that met those */
	int blind_starts;                  /* in a row: torch saw no GPU, and no fault explains that */
	int disturbed_discoveries;         /* by a fault */
};

/* The first of its processes that ran a node and is over. */
struct first_process {
	bool is_over, had_whole_window;
	enum cause cut_by;
};

struct run {
	struct run *next;
	struct run *parent; /* of a trial */
	int references;     /* the list, its trials, and each job in flight */
	bool dropped;       /* it has left the list; jobs in flight must only let go of it */

	struct scope scope;
	enum run_kind kind;
	bool counts; /* in the latest view */
	double created;
	char *token, *setting, *temporary;
	struct run_spec spec;
	struct settings settings;
	/* These two never change, so a thread may read them while it holds the run. */
	struct build build;
	struct run_plan plan;
	struct origins *origins;

	struct run_record record;
	bool record_changed;
	enum run_phase phase;
	struct run_step standing;
	char *detail;
	enum { NEWS_NONE, NEWS_OF_TOTAL, NEWS_OF_TROUBLE, NEWS_OF_STATE } news;

	struct window window;
	struct pool pool;
	struct pace pace;
	struct tuning tuning;
	struct first_process first_process;
	bool cannot_start;      /* a trial whose changes keep pytest from collecting */
	bool has_no_next_trial; /* until one of its trials ends */
	bool is_in_post_run;    /* a step of it is under way */

	/* Each of these belongs to the file of its name. */
	struct discover *discover;
	struct work *work;
	struct allocation *allocations;
	struct env_check *env_check;
	struct disk_space *disk_space;
	struct active_interval *active_interval;
	struct forecaster *forecast;
	struct notifier *notifier;
};

/* By priority and then by age; a trial comes just before its parent. */
extern struct run *live_runs;

/* The run itself, and its trials. */
#define FAMILY_EACH(member, run)                                                                                       \
	LIST_EACH(member, live_runs)                                                                                   \
		if ((member) == (run) || (member)->parent == (run))

/* From a row of store_run. It joins the list, and run_leave takes it out. */
struct run *run_new(const cJSON *row);
void run_leave(struct run *run);
struct run *run_hold(struct run *run);
void run_release(struct run *run);

/* The latest view names every run of its campaign that is no trial. */
static inline bool run_is_named(const struct run *run, struct scope scope)
{
	return run->scope.campaign == scope.campaign && (scope.run ? run->scope.run == scope.run : !run->parent);
}
struct run *run_find(struct scope scope);

/* The run that users know: a trial's parent, or else the run itself. */
static inline struct run *run_root(const struct run *run)
{
	return run->parent ? run->parent : (struct run *)run;
}

/* `spec` and `placement` are known to be good. It copies the first, and takes the second unless that is NULL. */
void run_reconfigure(struct run *run, const struct run_spec *spec, struct placement *placement);

/* The record, for a change that is to be stored at the end of the cycle. */
struct run_record *run_edit(struct run *run);

/* A trial follows its parent, but can be cancelled alone. */
struct control run_control(const struct run *run);

/* Returns whether it had an effect. */
bool run_steer(struct run *run, enum control_event event, double time);
PRINTF_LIKE(3, 4) void run_halt(struct run *run, enum reason reason, const char *format, ...);
void run_step_phase(struct run *run, enum phase_event event);

/* Frees `data`. */
void run_event(const struct run *run, const char *type, long node, cJSON *data);
PRINTF_LIKE(2, 3) void run_say(const struct run *run, const char *format, ...);

char *run_artifact(const struct run *run, const char *name);
double run_timeout_for(const struct run *run, const char *nodeid);

/* Whether it has run all its tests, or has been told to stop before that. */
enum run_end run_end_of(const struct run *run);

/* The folder in which the campaign's test processes leave things for each other. The caller frees it. */
char *run_records_folder(const struct run *run);

/* The first order for a worker of the run, without the parts that depend on its slot. The caller frees it. */
struct order *run_worker_setup(const struct run *run, const char *caches);

/* What follows its last verdict. It stays live until that is done, so that whoever hears of its end hears all. */
enum post_run { POST_RUN_NONE, POST_RUN_COVERAGE, POST_RUN_REPORTS, POST_RUN_JUDGEMENT, POST_RUN_DIAGNOSIS };
enum post_run run_owes_post_run(const struct run *run);

static inline bool run_has_several_domains(const struct run *run)
{
	return run->record.placement.wanted > run->settings.gpus_per_job;
}

static inline struct project run_project(const struct run *run)
{
	return (struct project){ .spec = &run->spec, .build = &run->build };
}
