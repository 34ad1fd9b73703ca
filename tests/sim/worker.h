/* worker.h - `campaignd worker`, as the daemon sees it on the wire. It defines self_spawn and uv_process_kill. */
#pragma once

#include <uv.h>

#include "tests/sim/agenda.h"
#include "tests/sim/gpus.h"
#include "tests/sim/project.h"

enum worker_state {
	WORKER_QUEUED, /* its srun waits for an allocation */
	WORKER_SERVING,
	WORKER_FROZEN,
	WORKER_LEAVING, /* its stdin has closed, and it is ending its processes */
	WORKER_EXITED,  /* if it was killed, its processes may still be there */
};

struct worker {
	struct worker *next;
	int pid;
	char *tag;
	enum worker_state state;
	uv_process_t *handle; /* NULL once the daemon has let go of it */
	uv_exit_cb exited;
	int exit_status;
	bool ran_out_of_time;                    /* Slurm's limit ended it */
	struct pipe *orders, *messages, *errors; /* only srun has `errors` */
	struct alarm heartbeat, closing;
	double spawned, dropped; /* `dropped` is when it lost the daemon, and infinite before */

	/* From its setup. A --collect-only worker has no run. */
	char slot[80];
	char *identity; /* NULL on a cluster */
	struct project *project;
	struct run *run;
	int run_number; /* a trial's is not its bisection's */
	gpu_set gpus;

	bool has_greeted;
	int nodes_started;
	struct pytest *processes;
	struct command *commands;
};

/* Those that have not exited, or whose processes are still there. */
extern struct worker *workers;

/* `fields` continues a JSON object after its type, and so starts with a comma unless it is empty. */
PRINTF_LIKE(3, 4) void worker_say(struct worker *worker, const char *type, const char *fields, ...);

/* For the cluster: its job has been granted this host. */
void worker_begin(struct worker *worker, gpu_set host);

/* Its processes go a moment later. */
void worker_kill(struct worker *worker, enum mishap mishap);
void worker_freeze(struct worker *worker);

/* One of its processes is gone. */
void worker_settle(struct worker *worker);

/* Kills all whose tag begins with `tag` and not with `spared`, and their processes. */
void workers_sweep(const char *tag, const char *spared);

/* The daemon's process is gone, and perhaps its host. */
void workers_orphan(bool host_is_lost);

/* Whether a GPU of its failed in its time, or in the first check by a worker that replaced it. */
bool worker_had_failing_gpu(const struct worker *worker);

/* The same of any GPU, since that drops every young process on the host. */
bool worker_had_failing_host(const struct worker *worker);

/* The last moment at which a worker had one of these GPUs. */
double workers_last_used(gpu_set set);
