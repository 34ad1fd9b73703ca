/*
 * run.h - the live runs, as the rest of the daemon sees them. All of a run can be rebuilt from the store.
 *
 * Only the engine knows a run's fields. Others read a run through run_view, and change it through run_commands.h.
 */
#pragma once

#include "daemon/device/device.h"
#include "daemon/loop/loop.h"
#include "daemon/store/documents.h"

struct run;

/* What an experiment does itself between its trials, such as a build. It needs no device. */
enum own_work {
	OWN_WORK_NONE,
	OWN_WORK_QUEUED,    /* It waits for something that another run has. */
	OWN_WORK_DUE,       /* It begins in a moment, unless the run has to stop. */
	OWN_WORK_UNDER_WAY, /* It has processes. */
};

/* A run as it is at this moment. The pointers lead into the run. */
struct run_view {
	enum run_kind kind;
	struct run *parent; /* NULL unless it is a trial */
	double created;
	double time_limit_ends; /* by the wall clock; 0 without a limit */
	const char *setting;
	const struct run_spec *spec;
	const struct settings *settings;
	const struct build *build;
	const struct run_plan *plan;
	const struct origins *origins;
	const struct run_record *record;

	enum run_state state;
	enum run_phase phase;
	enum own_work own_work;
	bool must_stop; /* It may begin nothing, as during a pause or outside its windows. */
	bool holds_devices;
	bool is_dropped;    /* It is no longer live, so a job that still holds it must change nothing. */
	bool awaits_trials; /* See run_await_trials. */
	bool has_work;      /* Its tests are loaded, so the two counts are known. */
	long total, done;

	/* These are for showing what the run is doing. */
	const struct work *work;
	const struct allocation *allocations;
	device_set eligible_gpus;
};

struct run_view run_view(const struct run *run);
struct scope run_scope(const struct run *run);
struct project run_project(const struct run *run);

/* The live run after this one, or the first after NULL. They go by priority and age, a trial just before its parent. */
struct run *run_after(const struct run *run);

#define RUN_EACH(each) for (struct run *each = run_after(NULL); each; (each) = run_after(each))

/* The run that users know: a trial's parent, or else the run itself. */
struct run *run_root(const struct run *run);

/* Walks the run and its trials. */
#define FAMILY_EACH(member, run)                                                                                       \
	RUN_EACH(member)                                                                                               \
		if ((member) == (run) || run_root(member) == (run))

/* Whether the scope names this run. The latest view names every run of its campaign that is not a trial. */
bool run_is_named(const struct run *run, struct scope scope);
struct run *run_find(struct scope scope);

/* What the user wants of the run. A trial follows its parent, but can be cancelled alone. */
struct control run_control(const struct run *run);

/* Whether it has run all its tests, or has been told to stop before that. */
enum run_end run_end_of(const struct run *run);

/* Whether anything of the run or its trials is alive, or a post-run step is still to be done. */
bool run_has_processes(const struct run *run);

/* Says which device a run that is queued or stalled waits for, and is NULL otherwise. The caller frees it. */
char *run_explain_wait(const struct run *run);
double run_timeout_for(const struct run *run, const char *nodeid);

/* The path of one of its artifacts, which for a trial are its parent's or its build's, and of the folder in which its
 * processes leave things for each other. */
char *run_artifact(const struct run *run, const char *name);
char *run_records_folder(const struct run *run);

/* Pauses, resumes or cancels the run, and returns whether that had an effect. */
bool run_steer(struct run *run, enum control_event event, double time);

/* Stops the run, or a trial's parent, until its user resumes it. */
PRINTF_LIKE(3, 4) void run_halt(struct run *run, enum reason reason, const char *format, ...);

/* Adds a line to the run's log. */
PRINTF_LIKE(2, 3) void run_log(const struct run *run, const char *format, ...);

/* `spec` and `placement` are known to be good. It copies the first, and takes the second unless that is NULL. */
void run_reconfigure(struct run *run, const struct run_spec *spec, struct placement *placement);

/* What may happen to a run. If several of TOTAL, TROUBLE and STATE come in one cycle, the last in this order wins. */
enum run_update {
	UPDATE_NONE,
	UPDATE_OF_TOTAL,
	UPDATE_OF_TROUBLE,
	UPDATE_OF_STATE,
	UPDATE_OF_START,
	UPDATE_OF_RESTART,
	UPDATE_OF_END
};

/* The steps that follow a run's last verdict. It stays live until they are done, so that `wait` covers them. */
enum post_run {
	POST_RUN_NONE,
	POST_RUN_COVERAGE,
	POST_RUN_REPORTS,
	POST_RUN_JUDGEMENT,
	POST_RUN_CULPRITS,
	POST_RUN_DIAGNOSIS
};
