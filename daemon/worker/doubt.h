/*
 * doubt.h - whether what went wrong in a worker may be due to a change of the interpreter or the project.
 *
 * The worker then blames nothing and ends the process as stale, and the daemon takes the fingerprint again. Tests can
 * touch files without changing them, so each doubt is raised only so often.
 */
#pragma once

#include "common/buf.h"
#include "common/err.h"
#include "proto/order.h"

struct doubts {
	const struct setup *setup;
	struct buf host_identity; /* on a cluster, where the probe's list cannot be read and its times may not apply */
	bool is_open;             /* one has been raised, and the daemon has started nothing since */
	int stale_in_a_row;
	int *excused_nodes;
	size_t excused_count;
};

/* The files as they were accepted when a process started. */
struct baseline {
	struct buf identity;
	double next_glance; /* monotonic */
};

void doubts_init(struct doubts *doubts, const struct setup *setup);
void doubts_drop(struct doubts *doubts);

/* Fails if the project's folder or the interpreter is missing. */
int doubts_find_project(const struct doubts *doubts, struct err *e);

/* For a process that the daemon has just asked for. The caller drops its `identity`. */
struct baseline doubts_baseline(struct doubts *doubts);

/* Before a process's first lease, or before anything that it collected, or failed to, is believed. */
bool doubt_process(struct doubts *doubts, struct baseline *baseline);

/* After a node that did not pass. Skips can come by the thousand, so they get only a small share of the time. */
bool doubt_node(struct doubts *doubts, struct baseline *baseline, int key, bool has_failed);

/* After a failed check of the GPU. */
bool doubt_command(const struct doubts *doubts);
