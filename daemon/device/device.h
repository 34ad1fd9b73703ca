/*
 * device.h - the interface that each kind of device implements: the cpu, this host's GPUs, and a Slurm cluster. The
 * engine does not call it directly, but through pool.h.
 */
#pragma once

#include "daemon/intake/settings.h"
#include "daemon/loop/remote.h"
#include "daemon/store/run_record.h"
#include "proto/limits.h"

/* The devices that runs of higher priority have reserved in this cycle. */
struct reservations {
	device_set kept_free;
	bool cpu_is_kept;
};

/* The devices for one job, or a fenced GPU that the run may probe. */
struct grant {
	enum device_kind kind; /* DEVICE_NONE if nothing was granted */
	device_set devices;    /* empty unless they are this host's GPUs */
	int width;             /* the number of GPUs, here or on a cluster; the cpu counts as one */
	char name[64];         /* "cpu", "gpu0", "gpu0+1", "slurm3" */
	bool is_probe;
	bool is_remote; /* Its workers run on other hosts, and start only when a scheduler lets them. */
	int revision;   /* the pool's revision at the time of the grant */
};

struct pool_handlers {
	void (*log_event)(void *owner, const char *text); /* Adds a line to the run's log. */
	void (*halt)(void *owner, const char *why);
	void (*fenced)(void *owner); /* A GPU or a host was fenced, so `history` may have changed. */
};

/* The devices that one run may use. The run fills in the first group of fields. */
struct pool {
	long campaign; /* 0 for --collect-only, which has no run */
	const char *token;
	const struct placement *placement;
	const struct settings *settings;
	const struct strv *env;
	struct device_history *history;
	const struct pool_handlers *handlers;
	void *owner;

	int revision; /* Raising it revokes all grants, so that new workers start with new settings. */
	device_set eligible;
	struct strv held; /* the names of its grants */
	enum wait_reason wait_reason;
	size_t awaited_gpu; /* the GPU that `wait_reason` is about */
	double waiting_since;
	device_set failed_first_check; /* left out of `eligible`, as the run has passed no check anywhere */
	char *check_problem;           /* why that check failed */
	int losses_without_progress;   /* workers lost since the run last made progress */
	double next_worker_at;

	struct slurm_command *slurm_commands; /* those that are still running */
	char *pending_reason;
	double asked_at;
	int refused_width;  /* The cluster has no host with this many GPUs; or 0. */
	int widest_needed;  /* The run's options ask for jobs this wide, so it cannot do without them. */
	bool is_cancelling; /* The jobs that an earlier daemon left are being cancelled. */
};

struct slot_demand {
	bool wants_more;
	bool has_work;      /* Without it, the run wants a device only to discover its tests. */
	int width;          /* how many GPUs the job needs; 0 for --gpus-per-job */
	device_set devices; /* which of this host's it is to have; 0 for any */
};

struct lost_worker {
	const char *slot, *host, *job; /* The last two are NULL if it never sent its hello. */
	bool was_closed;
	int width;
	const struct remote_end *end;
};

struct loss {
	enum cause cause;          /* of the attempt that it was running */
	bool had_whole_allocation; /* The Slurm job reached its time limit. */
	bool ends_grant;
	struct process stuck;
};
typedef void loss_explained(void *owner, const struct loss *loss);

struct device_fault {
	enum { FAILED_CHECK, LOST_OR_HELD, WRONG_RESULTS } kind;
	device_set devices;
	const char *host, *problem;
};

struct device_ops {
	struct grant (*acquire)(struct pool *pool, struct slot_demand demand, struct reservations *reservations);
	void (*release)(const struct grant *grant); /* may be NULL */

	/* Takes the faulty GPUs or host out of use. */
	void (*fence)(struct pool *pool, const struct device_fault *fault);

	struct remote *(*start_worker)(struct pool *pool, const struct grant *grant,
				       const struct remote_handlers *handlers, void *owner);

	/* Finds out why a worker ended. `done` is called now or in a later cycle, unless the pool is dropped first. */
	void (*explain_loss)(struct pool *pool, const struct lost_worker *worker, loss_explained *done, void *owner);
};

/* These are in local.c and slurm.c, as are the functions below. */
extern const struct device_ops CPU_OPS, GPU_OPS, SLURM_OPS;

/* Names a grant of this host's GPUs by their present indexes, which change when a GPU vanishes. */
void local_name(device_set devices, char *name, size_t size);

/* The GPUs that the run could give to a new job: those that may be free, and its own unless others wait for them. */
device_set local_gpus_in_reach(const struct pool *pool, const struct reservations *reservations);

/* How many of the run's GPUs are not lost for good or for long. */
int local_count_usable(const struct pool *pool);

/* While the run waits, keeps Slurm's reason for that up to date. Call it in each cycle. */
void slurm_advance(struct pool *pool, bool is_waiting);

/* Cancels every job of the campaign. No new job is requested until that is done. */
void slurm_cancel_leftovers(struct pool *pool);

/* Call it before the pool is freed, so that commands which are still running do not call back. */
void slurm_abandon_commands(struct pool *pool);

static inline bool pool_only_collects(const struct pool *pool)
{
	return !pool->campaign;
}

/* Whether the run's tests run on other hosts, so that this host's disks, cores and reboots do not concern them. */
static inline bool pool_is_remote(const struct pool *pool)
{
	return pool->placement->kind == DEVICE_CLUSTER;
}

static inline int pool_jobs_at_once(const struct pool *pool, int width)
{
	return pool->settings->one_job_at_a_time || pool->placement->wanted < width ? 1
										    : pool->placement->wanted / width;
}

/* How many slots the run has if all its jobs are of the usual width. */
static inline int pool_slots(const struct pool *pool)
{
	return pool->settings->jobs * pool_jobs_at_once(pool, pool->settings->gpus_per_job);
}

/* Formats a message, and passes it to the handler `log_event` or `halt`. */
#define POOL_NOTIFY(pool, handler, ...)                                                                                \
	do {                                                                                                           \
		SCOPED(str) char *text_ = xasprintf(__VA_ARGS__);                                                      \
		(pool)->handlers->handler((pool)->owner, text_);                                                       \
	} while (0)
