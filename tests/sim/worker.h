/*
 * worker.h - a model of `campaignd worker` that speaks the real protocol. It defines self_spawn, uv_process_kill and
 * plugin_bundle.
 */
#pragma once

#include <uv.h>

#include "tests/sim/agenda.h"
#include "tests/sim/gpus.h"
#include "tests/sim/project.h"

enum worker_state {
	WORKER_QUEUED, /* Its srun waits for the cluster to grant a host. */
	WORKER_SERVING,
	WORKER_FROZEN,
	WORKER_LEAVING, /* Its stdin has closed, and it is ending its processes. */
	WORKER_EXITED,  /* If it was killed, its processes may still be running. */
};

struct worker {
	struct worker *next;
	int pid;
	char *tag;
	enum worker_state state;
	uv_process_t *handle; /* NULL once the daemon has closed it, or has ended. */
	uv_exit_cb exited;
	int exit_status;
	bool ran_out_of_time;                    /* Slurm's time limit ended it. */
	struct pipe *orders, *messages, *errors; /* Only a cluster's worker has `errors`. */
	struct alarm heartbeat, closing;
	double spawned, dropped; /* `dropped` is when it lost the daemon, and infinite until then. */

	/* These come from its `setup` order. The worker of a --collect-only has no run. */
	char slot[80];
	char *identity; /* The path of the run's identity file, or NULL on a cluster. */
	struct project *project;
	struct run *run;
	int run_number; /* For a trial, this is the trial's own number. */
	gpu_set gpus;
	int width; /* How many GPUs it has. A cluster host's GPUs are one bit of `gpus`, so there it is srun's --gres.
		    */

	bool has_sent_hello;
	int tests_started;
	double last_batch_ended; /* When the latest of its processes that ran tests exited. */
	bool closes_for_limit;   /* What closes is the time limit of its run, and not a window. */
	double kill_at;          /* When it kills what a closing window has interrupted, by the wall clock. */
	struct pytest *processes;
	struct command *commands;
};

/* The workers that have not exited, or whose processes are still running. */
extern struct worker *workers;

/* Sends a message to the daemon. `fields` is empty, or holds the fields after `type`, each after a comma. */
PRINTF_LIKE(3, 4) void worker_send(struct worker *worker, const char *type, const char *fields, ...);

/* Lets the worker start. `host` is the GPU of the cluster host that its job was granted, or 0 for a local worker. */
void worker_begin(struct worker *worker, gpu_set host);

/* Kills the worker. Its processes exit a moment later, and their running tests get that mishap. */
void worker_kill(struct worker *worker, enum mishap mishap);
void worker_freeze(struct worker *worker);

/* Call this when one of its processes has exited. A worker that is leaving exits with the last of them. */
void worker_settle(struct worker *worker);

/* Kills every worker whose tag begins with `tag` but not with `spared`, and its processes. */
void workers_sweep(const char *tag, const char *spared);

/* Call this when the daemon's process has ended. If the host was lost too, all workers die at once. */
void workers_orphan(bool host_is_lost);

/* Whether a GPU of the worker's hive failed while it served, or at the first check by a worker that replaced it. */
bool worker_had_failing_gpu(const struct worker *worker);

/*
 * The same for any GPU. A fault anywhere on the host makes the daemon drop every process that started shortly before.
 */
bool worker_had_failing_host(const struct worker *worker);

/* Returns the last time at which a worker had one of these GPUs. */
double workers_last_used(gpu_set set);
