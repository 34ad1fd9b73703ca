/* slot_context.h - the part of a slot that its batches, its checks and the judging of its attempts need to see. */
#pragma once

#include "daemon/core/domains.h"
#include "daemon/engine/run.h"

struct slot_context {
	struct run *run;
	const struct grant *grant;
	struct gpu_watch *gpu; /* the allocation's; NULL on the cpu, which needs no check */
	char name[80];
	char *host, *job;   /* as the worker reports them; `job` is Slurm's */
	domain_set domains; /* Read them through domains_of, which fills them in. */
	struct remote *remote;
	long last_process; /* the id of the latest process or command that the worker was asked to start */
	int nodes_started;
	bool has_leased;
	bool lacks_namespaces; /* Its worker has said that it can make no network namespace. */
	double whole_window; /* the length of the longest window, if the worker has been there since it opened; or 0 */
	bool had_whole_allocation;
	bool has_tripped;       /* The circuit breaker has tripped, and the slot has yet to end its batch. */
	int tripped_at;         /* the test at which it did */
	enum cause leaving_for; /* why the allocation is being given up */
};
