/* device.h - what the cpu, this host's GPUs and a Slurm cluster each do for a run. The engine calls pool.h. */
#pragma once

#include "daemon/intake/settings.h"
#include "daemon/loop/remote.h"
#include "daemon/store/run_record.h"
#include "proto/limits.h"

/* What runs of higher priority have left for the others in this cycle. */
struct reservations {
	device_set kept_free;
	bool cpu_is_kept;
};

/* One job's worth of devices, or a fenced GPU to probe. */
struct grant {
	enum device_kind kind; /* none if nothing was granted */
	device_set devices;    /* of this host */
	char name[64];         /* "cpu", "gpu0", "gpu0+1", "slurm3" */
	bool is_probe;
	int revision; /* its pool's, when it was granted */
};

struct pool_handlers {
	void (*say)(void *owner, const char *text);
	void (*halt)(void *owner, const char *why);
	void (*fenced)(void *owner); /* a GPU or a host; the history may have changed */
};

/* The devices that one run may use, and how it has fared with them. */
struct pool {
	long campaign; /* 0 for --collect-only, which has no run */
	const char *token;
	const struct placement *placement;
	const struct settings *settings;
	const struct strv *env;
	struct device_history *history;
	const struct pool_handlers *handlers;
	void *owner;

	int revision; /* raised to have all grants given up, so that new workers start with new settings */
	device_set eligible;
	struct strv held; /* the names of its grants */
	enum wait_reason wait_reason;
	size_t lacking; /* the GPU that `wait_reason` is about */
	double lacking_since;
	device_set shunned; /* its check failed there, and has never passed anywhere */
	char *check_problem;
	int fruitless_losses; /* of workers, since the last sign of progress */
	double next_worker_at;

	struct question *questions; /* that Slurm has not answered yet */
	char *pending_reason;
	double asked_at;
	bool is_cancelling; /* an earlier daemon's jobs */
};

struct slot_demand {
	bool wants_more;
	bool has_work; /* without, it only wants to discover */
};

struct lost_worker {
	const char *slot, *host, *job; /* the last two are NULL if it never said hello */
	bool was_closed;
	const struct remote_end *end;
};

struct loss {
	enum cause cause; /* of the attempt that it was running */
	bool had_whole_allocation;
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
	struct grant (*acquire)(struct pool *pool, struct slot_demand slot_demand, struct reservations *reservations);
	void (*release)(struct pool *pool, const struct grant *grant);

	/* Takes what is sick out of use. */
	void (*fence)(struct pool *pool, const struct device_fault *device_fault);

	struct remote *(*start_worker)(struct pool *pool, const struct remote_handlers *handlers, void *owner);

	/* `done` is called now or in a later cycle, unless the pool goes first. */
	void (*explain_loss)(struct pool *pool, const struct lost_worker *worker, loss_explained *done, void *owner);
};

static inline bool pool_only_collects(const struct pool *pool)
{
	return !pool->campaign;
}

static inline int pool_slots(const struct pool *pool)
{
	return pool->settings->jobs *
	       (pool->placement->kind == DEVICE_CPU ? 1 : pool->placement->wanted / pool->settings->gpus_per_job);
}

/* Formats a text for the handler `say` or `halt`. */
#define POOL_TELL(pool, handler, ...)                                                                                  \
	do {                                                                                                           \
		SCOPED(str) char *text_ = xasprintf(__VA_ARGS__);                                                      \
		(pool)->handlers->handler((pool)->owner, text_);                                                       \
	} while (0)
