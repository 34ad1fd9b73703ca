/* run.h - a live run in memory. All of it can be rebuilt from the store. */
#pragma once

#include "daemon/core/discovery.h"
#include "daemon/core/eta.h"
#include "daemon/core/lifecycle.h"
#include "daemon/engine/engine.h"
#include "daemon/intake/settings.h"
#include "proto/limits.h"

enum device_kind { ON_CPU, ON_GPUS, ON_CLUSTER };
enum activity { ACTIVITY_TESTS, ACTIVITY_STARTUP, ACTIVITY_CHECKS, ACTIVITY_IDLE, ACTIVITY_COUNT };

extern const char *const ACTIVITY_NAMES[ACTIVITY_COUNT];

/* Where a run stands in its schedule, in wall-clock time. */
struct window {
	bool closed;
	double stop_at;         /* a little before the closing time; INFINITY without windows */
	struct opening opening; /* the present one, or the next */
	double valid_from, valid_until;
	bool nothing_fits; /* in what is left of this opening */
};

struct run {
	struct run *next;
	int references; /* the engine's list, and each job in flight */
	bool dropped;   /* it has left the engine; jobs in flight must only let go of it */

	struct scope scope;
	char *token, *setting;
	double created;
	bool counts, is_bisection;
	cJSON *options, *project, *origins;
	struct settings settings;
	struct strv env; /* with our injections */
	char *temporary;

	/* What must survive a restart and has no table of its own. Set memory_changed after writing to it. */
	cJSON *memory;
	bool memory_changed;
	enum wish wish;
	enum run_state state;
	char *reason, *detail;
	bool state_to_tell, fence_to_tell, announce_total;
	bool cannot_start; /* its options or its environment could not be read back */
	enum leave leave;
	struct window window;
	bool disk_full;
	double disk_checked_at;

	enum device_kind kind;
	device_set eligible;
	int wanted; /* GPUs */
	struct holding *holdings;
	enum lack lack;
	size_t lacking;
	double lacking_since;
	unsigned char failed_checks[MAX_GPUS];
	int fruitless_losses; /* of workers, since the last sign of progress */
	double next_worker_at;
	char *cluster_detail;
	double cluster_asked_at;
	bool asking_cluster, cancelling_jobs;
	int slots_made;

	bool frozen, freezing, loading;
	struct discovery *discovery;
	struct slot *discoverer;
	struct work *work;

	bool probe_due, probing, just_probed;
	double probed_at;

	long stretch;
	double stretch_began, stretch_saved_at, earlier_active; /* monotonic, monotonic, and seconds */
	double slot_time[ACTIVITY_COUNT], discovery_slot_time;
	double start_cost, process_memory, failure_rate;
	int processes_ready, batches_begun, first_attempts;
	struct forecast forecast;
	bool has_forecast;
	double forecast_at, forecast_told_at, forecast_told_share;
	struct teller *teller;
};

/* What runs of higher priority have left for the others in this cycle. */
struct contest {
	device_set kept_free;
	bool cpu_is_kept;
};

/* From a row of store_run. `just_submitted` spares it a second probe. It joins the engine. */
struct run *run_load(const cJSON *row, bool just_submitted);
void run_advance(struct run *run, struct contest *contest);
void run_save(struct run *run);

/* Takes it out of the engine at once, without a word to the store. */
void run_abandon(struct run *run);
struct run *run_hold(struct run *run);
void run_release(struct run *run);

/* `options` and `placement` are known to be good. */
void run_reconfigure(struct run *run, const cJSON *options, const cJSON *placement);

void run_wish(struct run *run, enum wish wish, bool urgent);
PRINTF_LIKE(3, 4) void run_halt(struct run *run, const char *reason, const char *format, ...);

/* Frees `data`. */
void run_event(struct run *run, const char *type, long node, cJSON *data);
PRINTF_LIKE(2, 3) void run_say(struct run *run, const char *format, ...);
void run_remember(struct run *run, const char *key, cJSON *value);

const cJSON *run_placement(const struct run *run);
char *run_artifact(const struct run *run, const char *name);
double run_active_seconds(const struct run *run);
double run_timeout_for(const struct run *run, const char *nodeid);
int run_planned_slots(const struct run *run);

/* window.c */
void window_update(struct run *run);
void window_ignore(struct run *run);

/* Seconds until the run must stop; INFINITY without windows. */
double window_time_left(const struct run *run);

/* provenance.c: takes the fingerprint again if that is due. */
void provenance_advance(struct run *run);
void provenance_record_host(struct run *run, const char *host, const char *probe_output);

/* freeze.c: turns the finished discovery into the stored manifest. */
void freeze_begin(struct run *run);

/* forecast.c */
void forecast_advance(struct run *run);
cJSON *forecast_to_json(struct run *run);

/* status.c: the object that `status` prints, for any campaign or run. NULL if there is none. */
cJSON *status_of(struct scope scope);
