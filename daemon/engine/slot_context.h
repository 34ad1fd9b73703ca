/* slot_context.h - where an attempt runs: what a slot shares with its batches and their verdicts. */
#pragma once

#include "daemon/engine/run.h"

struct slot_context {
	struct run *run;
	const struct grant *grant;
	struct pending_attempts *pending; /* its holding's; NULL on the cpu, which needs no check */
	char name[80];
	char *host, *job;
	short domain; /* domain_of finds it */
	struct remote *remote;
	long last_process;
	int nodes_started;
	bool has_leased;
	double whole_window; /* its length, if the worker has been there since the longest window opened; else 0 */
	bool had_whole_allocation;
	bool has_tripped;       /* a safety rule, and the slot has not yet heard */
	int tripped_at;         /* the node */
	enum cause leaving_for; /* why its holding is being given up */
};
