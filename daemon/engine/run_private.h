/* run_private.h - the fields of a live run. Only the files of this folder include it. */
#pragma once

#include "daemon/core/tuning.h"
#include "daemon/core/window.h"
#include "daemon/device/device.h"
#include "daemon/engine/run.h"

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
	enum post_run post_run;
	enum run_end post_run_end;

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

/* The run that users know: a trial's parent, or else the run itself. */
static inline struct run *run_root(const struct run *run)
{
	return run->parent ? run->parent : (struct run *)run;
}

/* The record, for a change that is to be stored at the end of the cycle. */
struct run_record *run_edit(struct run *run);

PRINTF_LIKE(3, 4) void run_halt(struct run *run, enum reason reason, const char *format, ...);
void run_step_phase(struct run *run, enum phase_event event);

/* Frees `data`. */
void run_event(const struct run *run, const char *type, long node, cJSON *data);

double run_timeout_for(const struct run *run, const char *nodeid);

/* The first order for a worker of the run, without the parts that depend on its slot. The caller frees it. */
struct order *run_worker_setup(const struct run *run, const char *caches);

enum post_run run_owes_post_run(const struct run *run);

static inline bool run_has_several_domains(const struct run *run)
{
	return run->record.placement.wanted > run->settings.gpus_per_job;
}
