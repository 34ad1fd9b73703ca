/* run_private.h - the fields of a live run, and the functions on it that only the engine's files may use. */
#pragma once

#include "daemon/core/window.h"
#include "daemon/device/pool.h"
#include "daemon/engine/cutoff.h"
#include "daemon/engine/run.h"
#include "daemon/engine/work.h"

/* The ways in which a kind of run differs from an ordinary one, which has none of them. */
struct run_traits {
	bool is_hidden;        /* Users see only its parent, so it has no state, report files or notices of its own. */
	bool ignores_history;  /* Earlier durations and hazards do not change how it runs, and it adds none. */
	bool expects_failures; /* They are what it is for, so they are not grouped and trip no circuit breaker. */
};

struct run {
	/* run.c sets these. A thread that holds the run may read `scope`, `build` and `plan`, which never change. */
	struct run *next;
	struct run *parent; /* NULL unless it is a trial */
	int references;     /* one for the list of live runs, each of its trials, and each job in the background */
	bool dropped;       /* It has left the list, so a job that still holds it must only release it. */
	struct scope scope;
	enum run_kind kind;
	struct run_traits traits;
	double created;
	char *token, *setting, *temporary;
	struct run_spec spec;
	struct settings settings;
	struct build build;
	struct run_plan plan;
	struct origins *origins;
	struct run_record record; /* Change it through run_edit. */
	bool record_changed;
	enum run_phase phase;
	enum run_update update; /* the most important since the last cycle; see run_note */
	struct pool pool;

	/* These are set by run_commands.c. */
	bool counts; /* Its verdicts go into the campaign's latest view. */
	bool awaits_trials;
	enum own_work own_work;
	char *own_work_detail;
	enum post_run post_run;    /* the step that is under way */
	enum run_end post_run_end; /* how the run had ended when that step began */

	/* These are set by advance.c. */
	struct run_step step;
	char *detail;
	struct window window;

	/* This is set by cutoff.c. */
	struct cutoff cutoff;

	/* These are set by batch.c: what the run's processes cost, and how the first one that ran a test ended. */
	struct pace {
		double start_cost, process_memory, failure_rate;
		int processes_ready, batches_begun, first_attempts;
	} pace;
	struct first_process {
		bool is_over, had_whole_window;
		enum cause cut_by;
	} first_process;

	/* These are set by allocation.c. */
	struct allocation *allocations;
	int cores;        /* of the latest worker's host */
	int blind_starts; /* processes in a row whose torch saw no GPU, with no fault to explain that */

	/* This is set by widths.c: for each number of GPUs, when a job of that many last ran tests. */
	double last_held[MAX_GPUS + 1];

	/* These are set by shared_gpu.c. */
	struct tuning tuning;
	int out_of_memory, oversubscribed; /* how many attempts on a shared GPU have met each */

	/* These are set by discover.c, and the last by save_manifest.c too. */
	struct discover *discover;
	int disturbed_discoveries; /* how many a GPU fault has disturbed */
	bool cannot_start;         /* It is a trial whose changes or build keep pytest from collecting. */

	/* load.c makes the work. Each of the others is private to the file of its name. */
	struct work *work;
	struct env_check *env_check;
	struct disk_space *disk_space;
	struct active_interval *active_interval;
	struct forecaster *forecast;
};

extern struct run *live_runs;

/* Makes a run live from its row in the store. It `is_restored` if an earlier daemon may have worked on it. */
struct run *run_new(struct scope scope, bool is_restored);

/* Takes the run out of the list. It is freed once each run_hold has had its run_release. */
void run_leave(struct run *run);
struct run *run_hold(struct run *run);
void run_release(struct run *run);

/* Returns the record, for a change that is to be stored at the end of the cycle. */
struct run_record *run_edit(struct run *run);

/* Closes an open test that the time limit leaves no room for. cutoff.c later stores it as `not_run`. */
void run_leave_out(struct run *run, int node);

/* Replaces and stores what discovery has found out about the project. The run takes over `origins`. */
void run_set_origins(struct run *run, struct origins *origins);
void run_step_phase(struct run *run, enum phase_event event);
void run_note(struct run *run, enum run_update update);

/* Whether each of its tests has a stored outcome, or its time limit has ended it before it knew them. */
bool run_is_through(const struct run *run);
enum post_run run_owes_post_run(const struct run *run);

/* One member of an event. It is left out if its key is NULL, as is a flag that is false. */
struct event_member {
	const char *key, *text;
	enum field_type type;
	double number;
};
/* clang-format off */
#define EVENT_TEXT(name, value) { .key = (name), .type = FIELD_TEXT, .text = (value) }
#define EVENT_NUMBER(name, value) { .key = (name), .type = FIELD_NUMBER, .number = (value) }
#define EVENT_BOOL(name, value) { .key = (name), .type = FIELD_BOOL, .number = (value) }
#define EVENT_FLAG(name, value) EVENT_BOOL((value) ? (name) : NULL, true)
/* clang-format on */

/* Adds an event with these members to the run's stream. `node` is a test's id in the store, or 0. */
#define RUN_EVENT(run, type, node, ...)                                                                                \
	run_event(run, type, node, (struct event_member[]){ __VA_ARGS__ },                                             \
		  ARRAY_LEN(((struct event_member[]){ __VA_ARGS__ })))
void run_event(const struct run *run, const char *type, long node, const struct event_member *members, size_t count);

static inline bool run_has_several_domains(const struct run *run)
{
	return pool_jobs_at_once(&run->pool, run->settings.gpus_per_job) > 1;
}
