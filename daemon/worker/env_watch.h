/*
 * env_watch.h - whether what went wrong in a worker may be due to a change of the interpreter or the project.
 *
 * The worker then blames nothing and ends the process as stale, and the daemon takes the fingerprint again. A file
 * that a test is known to have rewritten raises no doubt. Tests can also touch files unseen, without changing them, so
 * each doubt is raised only so often.
 */
#pragma once

#include "common/buf.h"
#include "common/err.h"
#include "daemon/worker/rewrites.h"
#include "proto/order.h"

struct doubts {
	const struct setup *setup;
	struct buf host_identity; /* on a cluster, where the probe's list cannot be read and its times may not apply */
	bool is_open;             /* one has been raised, and the daemon has started nothing since */
	struct rewrites rewrites;
	struct rewrites passed_on; /* on a cluster, those that the daemon has been told of */
	int stale_in_a_row, raised_after_pass;
	int *excused_nodes;
	size_t excused_count;
};

/* The files as they were accepted when a process started. */
struct baseline {
	struct buf identity;
	double next_glance, next_glance_after_pass; /* monotonic */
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

/* After a pass, which stands, in a process with more to run. One process may run the whole suite, and never fail. */
bool doubt_after_pass(struct doubts *doubts, struct baseline *baseline);

/* After a failed check of the GPU. */
bool doubt_command(struct doubts *doubts);
